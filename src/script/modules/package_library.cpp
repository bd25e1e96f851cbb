#include "script/modules/package_library.hpp"

#include "script/modules/loading_functions.hpp"
#include "script/modules/modules.hpp"
#include "script/runtime.hpp"

namespace moonstate::detail {
namespace {

/// Pushes the first file that the path gives for the name, as it spells it; or else the list of those tried.
bool push_first_file(lua_State* L, const char* name, const char* path, const char* dot, const char* slash) {
  const int tried = lua_gettop(L) + 1;
  lua_pushliteral(L, "");
  std::string_view rest = luaL_gsub(L, path, "?", *dot == 0 ? name : luaL_gsub(L, name, dot, slash));
  for (const int top = lua_gettop(L); !rest.empty(); lua_settop(L, top)) {
    const std::string_view file = rest.substr(0, rest.find(';'));
    rest.remove_prefix(std::min(file.size() + 1, rest.size()));
    push_text(L, file);
    if (push_file_path(L, file)) {
      lua_pop(L, 1);
      lua_replace(L, tried);
      lua_settop(L, tried);
      return true;
    }
    lua_pushfstring(L, "%s%sno file '%s'", lua_tostring(L, tried), lua_rawlen(L, tried) == 0 ? "" : "\n\t",
                    lua_tostring(L, top + 1));
    lua_replace(L, tried);
  }
  lua_settop(L, tried);
  return false;
}

int search_path(lua_State* L) {
  if (push_first_file(L, luaL_checkstring(L, 1), luaL_checkstring(L, 2), luaL_optstring(L, 3, "."),
                      luaL_optstring(L, 4, "/")))
    return 1;
  lua_pushnil(L);
  lua_insert(L, -2);
  return 2;
}

/// For the name at 1, pushes a loader and what its searcher found.
void push_loader(lua_State* L) {
  const int searchers = push_registry(L, Registry::package) + 1;
  if (lua_getfield(L, -1, "searchers") != LUA_TTABLE) luaL_error(L, "'package.searchers' must be a table");
  const int reasons = searchers + 1;
  lua_pushfstring(L, "module '%s' not found:", lua_tostring(L, 1));
  for (lua_Integer i = 1; lua_rawgeti(L, searchers, i) != LUA_TNIL; ++i, lua_settop(L, reasons)) {
    lua_pushvalue(L, 1);
    lua_call(L, 1, 2);
    if (lua_isfunction(L, -2)) return;
    if (lua_isstring(L, -2) == 0) continue;
    lua_pushfstring(L, "%s\n\t%s", lua_tostring(L, reasons), lua_tostring(L, -2));
    lua_replace(L, reasons);
  }
  luaL_error(L, "%s", lua_tostring(L, reasons));
}

/// If the loader is the top level of the file that its searcher found, pushes that file's path.
bool push_file_of_loader(lua_State* L, int loader) {
  if (lua_type(L, loader + 1) != LUA_TSTRING || !push_file_path(L, text_at(L, loader + 1))) return false;
  raw_field(L, push_registry(L, Registry::chunks), text_at(L, loader + 2));
  const bool is_top_level = lua_rawequal(L, -1, loader) != 0;
  lua_pop(L, 2);
  return is_top_level;
}

}  // namespace

int search_preloaded(lua_State* L) {
  const char* name = luaL_checkstring(L, 1);
  lua_getfield(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
  if (lua_getfield(L, -1, name) == LUA_TNIL) {
    lua_pushfstring(L, "no field package.preload['%s']", name);
    return 1;
  }
  lua_pushliteral(L, ":preload:");
  return 2;
}

int search_files(lua_State* L) {
  const char* name = luaL_checkstring(L, 1);
  if (lua_getfield(L, push_registry(L, Registry::package), "path") != LUA_TSTRING)
    return luaL_error(L, "'package.path' must be a string");
  if (!push_first_file(L, name, lua_tostring(L, -1), ".", "/")) return 1;
  const int found = lua_gettop(L);
  push_file_path(L, text_at(L, found));
  if (text_at(L, -1).ends_with(".lua")) {
    push_chunk(L, text_at(L, -1));
  } else {
    lua_pushcfunction(L, base_loadfile);
    lua_insert(L, -2);
    lua_call(L, 1, 2);
    if (lua_isnil(L, -2)) return lua_error(L);
    lua_pop(L, 1);
  }
  lua_pushvalue(L, found);
  return 2;
}

int require_by_searchers(lua_State* L) {
  const std::string_view name = luaL_checkstring(L, 1);
  lua_settop(L, 1);
  const int loaded = push_registry(L, Registry::loaded);
  lua_getfield(L, loaded, name.data());
  if (lua_toboolean(L, -1) != 0) return 1;
  // Lua has no meaning for an alias, so that of scripts holds.
  if (name.starts_with('@')) return base_require(L);

  push_loader(L);
  const int loader = lua_gettop(L) - 1;
  if (push_file_of_loader(L, loader)) {
    push_module(L, text_at(L, -1), name, loader + 1);
  } else {
    for (const int value : {loader, 1, loader + 1}) lua_pushvalue(L, value);
    lua_call(L, 2, 1);
    if (lua_isnil(L, -1) && lua_getfield(L, loaded, name.data()) == LUA_TNIL) lua_pushboolean(L, 1);
    lua_pushvalue(L, -1);
    lua_setfield(L, loaded, name.data());
  }
  lua_pushvalue(L, loader + 1);
  return 2;
}

void add_searchers(lua_State* L) {
  const int package = lua_gettop(L);
  lua_pushvalue(L, package);
  replace_registry(L, Registry::package);
  lua_pushliteral(L, "./?.lua;./?/init.lua");
  lua_setfield(L, package, "path");
  lua_pushliteral(L, "");
  lua_setfield(L, package, "cpath");
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
  lua_setfield(L, package, "preload");
  lua_pushcfunction(L, search_path);
  lua_setfield(L, package, "searchpath");
  lua_newtable(L);
  lua_Integer count = 0;
  for (const lua_CFunction searcher : {search_preloaded, search_files}) {
    lua_pushcfunction(L, searcher);
    lua_rawseti(L, -2, ++count);
  }
  lua_setfield(L, package, "searchers");
}

}  // namespace moonstate::detail
