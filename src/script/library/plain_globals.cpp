#include "script/library/plain_globals.hpp"

#include "script/runtime.hpp"

namespace moonstate::detail {
namespace {

/// Calls `visit(name, is_intact)` with the index of each name of the library, and `_G`'s value for it on top.
template <typename Visit>
void for_each_library_global(lua_State* L, Visit visit) {
  const int globals = push_registry(L, Registry::globals);
  for_each_entry(L, push_registry(L, Registry::library_globals), [&] {
    const int name = lua_gettop(L) - 1;
    lua_pushvalue(L, name);
    lua_rawget(L, globals);
    visit(name, lua_rawequal(L, -1, -2) != 0);
  });
  lua_settop(L, globals - 1);
}

void set_flag(lua_State* L, Registry table, int key, bool is_set) {
  push_registry(L, table);
  lua_pushvalue(L, key);
  if (is_set) {
    lua_pushboolean(L, 1);
  } else {
    lua_pushnil(L);
  }
  lua_rawset(L, -3);
}

}  // namespace

void open_plain_globals(lua_State* L) {
  const int globals = push_registry(L, Registry::base);
  for (const Registry table : {Registry::globals, Registry::module_env}) {
    lua_pushvalue(L, globals);
    replace_registry(L, table);
  }
  const int environments = push_registry(L, Registry::script_envs);
  const int by_file = push_registry(L, Registry::file_envs);
  for (const ScriptFile& script : Runtime::of(L).scripts) {
    for (int copy = 0; copy < 3; ++copy) lua_pushvalue(L, globals);
    lua_rawseti(L, environments, 1);
    set_raw_field(L, environments, script.name);
    set_raw_field(L, by_file, script.file);
  }
  const int library = push_registry(L, Registry::library_globals);
  lua_newtable(L);
  for_each_entry(L, globals, [&] {
    if (lua_type(L, -2) != LUA_TSTRING) return;
    for (const int copy : {library, library + 1}) {
      lua_pushvalue(L, -2);
      lua_pushvalue(L, -2);
      lua_rawset(L, copy);
    }
  });
  replace_registry(L, Registry::base);
}

void settle_library_globals(lua_State* L) {
  for_each_library_global(L, [&](int name, bool is_intact) {
    if (!is_intact) set_flag(L, Registry::library_globals, name, false);
  });
}

bool is_library_global(lua_State* L, int name) {
  push_registry(L, Registry::library_globals);
  lua_pushvalue(L, name);
  lua_rawget(L, -2);
  const bool is_same = lua_rawequal(L, -1, -3) != 0;
  lua_pop(L, 2);
  return is_same;
}

void find_library_globals(lua_State* L, std::set<std::string, std::less<>>& names) {
  for_each_library_global(L, [&](int name, bool is_intact) {
    if (is_intact) names.emplace(text_at(L, name));
    set_flag(L, Registry::hidden, name, lua_isnil(L, -1) && Runtime::of(L).counters->has_booted);
  });
}

void hide_library_globals(lua_State* L) {
  const int hidden = push_registry(L, Registry::hidden);
  for_each_library_global(L, [&](int name, bool is_intact) {
    lua_pushvalue(L, name);
    if (is_intact && lua_rawget(L, hidden) != LUA_TNIL) set_flag(L, Registry::globals, name, false);
  });
  lua_pop(L, 1);
}

}  // namespace moonstate::detail
