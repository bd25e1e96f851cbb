#pragma once

#include "script/runtime.hpp"

// The Lua tables in which a Saver keeps what it knows of the engine, so that a rollback takes them along. All
// may raise.
namespace moonstate::detail {

/// The chunk of the closures by which a save holds the upvalues of the base.
inline constexpr const char* cell_chunk_name = "load#cells";

/// Pushes the table that another has under a name, and makes it if need be. Returns its index.
inline int push_part(lua_State* L, int table, std::string_view name) {
  table = lua_absindex(L, table);
  luaL_checkstack(L, LUA_MINSTACK, nullptr);
  if (raw_field(L, table, name) == LUA_TTABLE) return lua_gettop(L);
  lua_pop(L, 1);
  lua_newtable(L);
  lua_pushvalue(L, -1);
  set_raw_field(L, table, name);
  return lua_gettop(L);
}

/// The same for one of `Registry::notes`.
inline int push_note(lua_State* L, std::string_view name) {
  push_part(L, push_registry(L, Registry::notes), name);
  lua_remove(L, -2);
  return lua_gettop(L);
}

/// Pops a value.
inline void append_to(lua_State* L, int list) {
  lua_rawseti(L, list, static_cast<lua_Integer>(lua_rawlen(L, list)) + 1);
}

}  // namespace moonstate::detail
