#include "saver/c_modules.hpp"

#include "saver/engine_tables.hpp"
#include "script/library/permanents.hpp"

namespace moonstate::detail {
namespace {

bool is_preloaded_c_module(lua_State* L, std::string_view name) {
  const int top = lua_gettop(L);
  const bool is_so = raw_field(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE) == LUA_TTABLE &&
                     (raw_field(L, -1, name), lua_iscfunction(L, -1)) != 0;
  lua_settop(L, top);
  return is_so;
}

bool is_library_file(std::string_view path) {
  return path.ends_with(".so") || path.ends_with(".dll") || path.ends_with(".dylib");
}

}  // namespace

bool push_known_c_module(lua_State* L, std::string_view name) {
  raw_field(L, push_note(L, "C modules"), name);
  lua_remove(L, -2);
  return !lua_isnil(L, -1);
}

void note_registry_before(lua_State* L, std::string_view name) {
  const int all = push_note(L, "registries");
  lua_newtable(L);
  copy_entries(L, LUA_REGISTRYINDEX, all + 1);
  set_raw_field(L, all, name);
  lua_pop(L, 1);
}

bool adopt_c_module(lua_State* L, std::string_view name) {
  const int found_as = lua_gettop(L);
  const int all = push_note(L, "registries");
  const int before = all + 1;
  raw_field(L, all, name);
  lua_pushnil(L);
  set_raw_field(L, all, name);
  const bool is_c = text_at(L, found_as) == ":preload:" ? is_preloaded_c_module(L, name)
                                                        : is_library_file(text_at(L, found_as));
  if (is_c && lua_istable(L, before)) {
    const int modules = push_note(L, "C modules");
    const int starts = modules + 1;
    lua_newtable(L);
    for (const int table : {modules, starts}) {
      lua_pushvalue(L, found_as - 1);
      set_raw_field(L, table, name);
    }
    const int pristine = push_note(L, "registry");
    for_each_entry(L, LUA_REGISTRYINDEX, [&] {
      const int key = pristine + 1;
      lua_pushvalue(L, key);
      if (lua_rawget(L, before) != LUA_TNIL || lua_isinteger(L, key) != 0) return;
      lua_pushvalue(L, key);
      lua_pushvalue(L, key + 1);
      lua_rawset(L, pristine);
      if (lua_type(L, key) != LUA_TSTRING) return;
      lua_pushfstring(L, "(registry).%s", lua_tostring(L, key));
      lua_pushvalue(L, key + 1);
      lua_rawset(L, starts);
    });
    lua_settop(L, starts);
    name_more_permanents(L);
  }
  lua_settop(L, found_as);
  return is_c;
}

void list_c_modules(lua_State* L, std::set<std::string, std::less<>>& names) {
  for_each_entry(L, push_note(L, "C modules"), [&] { names.emplace(text_at(L, -2)); });
}

void require_c_module(lua_State* L, std::string_view name) {
  if (push_known_c_module(L, name)) return;
  // Lua's own searchers: the first for what is preloaded, and the last two for libraries.
  const int permanents = push_registry(L, Registry::permanents);
  for (const char* searcher : {"package.searchers.1", "package.searchers.3", "package.searchers.4"}) {
    lua_settop(L, permanents);
    if (raw_field(L, permanents, searcher) != LUA_TFUNCTION) continue;
    push_text(L, name);
    if (lua_pcall(L, 1, 2, 0) != LUA_OK || lua_iscfunction(L, -2) == 0) continue;
    note_registry_before(L, name);
    lua_pushvalue(L, permanents + 1);
    push_text(L, name);
    lua_pushvalue(L, permanents + 2);
    lua_call(L, 2, 1);
    if (lua_isnil(L, -1)) lua_pushboolean(L, 1);
    lua_pushvalue(L, permanents + 2);
    adopt_c_module(L, name);
    return;
  }
}

}  // namespace moonstate::detail
