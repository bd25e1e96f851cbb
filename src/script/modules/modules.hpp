#pragma once

#include <moonstate/detail/lua.hpp>

#include "script/modules/program.hpp"

// Running files. Each that has run has a record in `Registry::modules`, with these fields:
//   file          its path
//   first, last   two empty tables, made before and after it ran: what it made is between them in age
//   script, value for a script of this state, `true` and what it returned
//   source, origin for a module first required during play: a hash of its text, and what it made
// Everything here may raise.
namespace moonstate::detail {

int base_require(lua_State* L);

/// Pushes a function that runs a script's top level, unless a `require` has already.
void push_script_runner(lua_State* L, const ScriptFile& script);

/// Pushes the function that is a file's top level. It is compiled once.
void push_chunk(lua_State* L, std::string_view file);
/// What Lua is to compile of a file, which must exist.
std::string_view code_in_file(lua_State* L, std::string_view file);
/// Pushes the module in a file, which is run first if need be. Its `name` is the file's dotted one unless
/// another is given, and its second argument the file's path unless `found_as` is the index of another.
void push_module(lua_State* L, std::string_view file, std::string_view name = "", int found_as = 0);

/// Takes a file's path, its name, a record with `first` and `last`, and its value, from `file` on. It
/// completes the record and files it.
void record_module(lua_State* L, int file);

enum class FileRuns : lua_Integer { once_in_boot = 1, repeated };
void note_runs(lua_State* L, std::string_view file, FileRuns runs);

/// The file of the nearest Lua function that is running; empty if it has none.
std::string_view calling_file(lua_State* L);

}  // namespace moonstate::detail
