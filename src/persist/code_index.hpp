#pragma once

#include <functional>
#include <unordered_map>

#include "snapshot/graph.hpp"
#include "vm/layout/chunk_facts.hpp"

namespace moonstate::detail {

/// One `function ... end` of a file, under the name that saves give it.
struct Code {
  std::string file;
  /// `file:outer/inner`, or the file alone for its top level.
  std::string name;
  /// Its `$code`.
  std::string fingerprint;
  /// Its place among the functions of that name, from 1; 0 if it is the only one.
  int nth = 0;
  FunctionFacts facts;
};

/// The names of a state's code. It knows the files in a table of compiled chunks, which keeps them alive.
class CodeIndex {
 public:
  /// Each pushes: the table, and the chunk of a file that is not in it yet. The second may raise.
  CodeIndex(void (*push_chunks)(lua_State*), void (*compile)(lua_State*, std::string_view))
      : push_chunks_(push_chunks), compile_(compile) {}

  /// Learns the chunks that are new.
  void update(lua_State* L);
  /// After a rollback, when chunks may be gone.
  void forget();

  const Code* find(const Prototype* prototype) const;
  /// Today's code for a saved `$fn` node; or null, and why.
  const Code* find(lua_State* L, const Graph& graph, Datum function, std::string& reason);
  /// Whether a file sets this local or global to something that it did not make there.
  bool is_alias(const std::string& file, std::string_view local) const;
  bool is_alias(std::string_view global) const { return alias_globals_.contains(global); }
  /// Pushes a file's top level, whose first upvalue is its `_ENV`. May raise.
  void push_chunk(lua_State* L, const std::string& file) const;

 private:
  void add(const std::string& file, const Prototype* chunk);

  void (*push_chunks_)(lua_State*);
  void (*compile_)(lua_State*, std::string_view);
  std::map<std::string, std::set<std::string, std::less<>>, std::less<>> alias_locals_;
  std::set<std::string, std::less<>> alias_globals_;
  std::unordered_map<const Prototype*, Code> by_prototype_;
  std::map<std::string, std::vector<const Code*>, std::less<>> by_name_;
};

/// The file in a `$fn`.
std::string_view file_of_function(std::string_view name);
/// "the function 'patrol' in sentry.lua"
std::string describe_function(std::string_view name);

}  // namespace moonstate::detail
