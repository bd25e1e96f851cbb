#pragma once

#include <map>
#include <moonstate/detail/lua.hpp>
#include <vector>

#include "vm/raw.hpp"

// The collector's lists of all objects. This needs the layout and a stopped collector.
namespace moonstate::detail {

/// The userdata whose finalizers have yet to run, and those that have none to run. Neither raises.
std::vector<Raw> list_finalizable_userdata(lua_State* L);
std::vector<Raw> list_other_userdata(lua_State* L);
std::vector<Raw> list_finalizable_tables(lua_State* L);
/// Also those of a chunk that failed to compile, which are unfinished.
std::vector<const Prototype*> list_prototypes(lua_State* L);
/// The main one too.
std::vector<lua_State*> list_threads(lua_State* L);
/// In a state on a Heap: the address of the table, upvalue or thread with that stamp, or null.
const void* find_stamped(lua_State* L, std::uint64_t stamp);

/// Has all that refers to a userdata at one of these addresses refer to its replacement, but for the table
/// `exempt`. Throws, and never raises.
void replace_references(lua_State* L, const std::map<std::uint64_t, Raw>& replacements, const void* exempt);

}  // namespace moonstate::detail
