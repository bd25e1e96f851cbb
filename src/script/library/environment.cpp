#include "script/library/environment.hpp"

#include "script/modules/modules.hpp"
#include "script/runtime.hpp"

namespace moonstate::detail {
namespace {

/// Until the scrub, modules see the pending functions too, as they would in plain Lua.
void show_to_modules(lua_State* L, Registry table) {
  push_registry(L, Registry::module_env);
  lua_getmetatable(L, -1);
  push_registry(L, table);
  lua_setfield(L, -2, "__index");
  lua_pop(L, 2);
  Runtime::of(L).counters->has_pending = table == Registry::pending;
}

void set_in(lua_State* L, int table, bool to_nil) {
  lua_pushvalue(L, 2);
  if (to_nil) {
    lua_pushnil(L);
  } else {
    lua_pushvalue(L, 3);
  }
  lua_rawset(L, table);
}

/// `__newindex` of the modules' environment, and of a script's for data. Its upvalue is the globals.
int assign_shared(lua_State* L) {
  if (Runtime::of(L).counters->has_pending) set_in(L, push_registry(L, Registry::pending), true);
  lua_settop(L, 3);
  lua_rawset(L, lua_upvalueindex(1));
  return 0;
}

int assign_in_script(lua_State* L) {
  if (!lua_isfunction(L, 3)) return assign_shared(L);
  set_in(L, 1, false);
  set_in(L, push_registry(L, Registry::pending), false);
  show_to_modules(L, Registry::pending);
  // It takes the place of data, but a library's function stays for the other scripts.
  const int globals = push_registry(L, Registry::globals);
  lua_pushvalue(L, 2);
  if (lua_rawget(L, globals) != LUA_TFUNCTION) set_in(L, globals, true);
  return 0;
}

void push_proxy_metatable(lua_State* L, Registry behind, lua_CFunction assign) {
  lua_createtable(L, 0, 3);
  push_registry(L, behind);
  lua_setfield(L, -2, "__index");
  if (assign == nullptr) return;
  push_registry(L, Registry::globals);
  lua_pushcclosure(L, assign, 1);
  lua_setfield(L, -2, "__newindex");
  lua_pushliteral(L, "the metatable of _G is protected");
  lua_setfield(L, -2, "__metatable");
}

/// Makes the table on top an environment.
void make_environment(lua_State* L, int metatable) {
  lua_pushvalue(L, -1);
  lua_setfield(L, -2, "_G");
  lua_pushvalue(L, metatable);
  lua_setmetatable(L, -2);
}

}  // namespace

void open_environments(lua_State* L) {
  Runtime& runtime = Runtime::of(L);
  for (const Registry table : {Registry::base, Registry::loaded}) {
    push_registry(L, table);
    lua_pushnil(L);
    set_raw_field(L, -2, "_G");
  }
  for (const auto& [table, behind] :
       {std::pair(Registry::globals, Registry::base), {Registry::pending, Registry::globals}}) {
    push_registry(L, table);
    push_proxy_metatable(L, behind, nullptr);
    lua_setmetatable(L, -2);
  }
  push_proxy_metatable(L, Registry::globals, assign_shared);
  runtime.module_metatable = lua_topointer(L, -1);
  make_environment(L, push_registry(L, Registry::module_env) - 1);
  push_proxy_metatable(L, Registry::globals, assign_in_script);
  runtime.script_metatable = lua_topointer(L, -1);
  const int by_name = push_registry(L, Registry::script_envs);
  const int by_file = push_registry(L, Registry::file_envs);
  lua_Integer position = 0;
  for (const ScriptFile& script : runtime.scripts) {
    lua_newtable(L);
    make_environment(L, by_name - 1);
    lua_pushvalue(L, -1);
    lua_rawseti(L, by_name, ++position);
    lua_pushvalue(L, -1);
    set_raw_field(L, by_name, script.name);
    set_raw_field(L, by_file, script.file);
  }
}

void scrub(lua_State* L) {
  if (!Runtime::of(L).counters->has_pending) return;
  // A new table, since one that was once large would be slow to empty for ever.
  lua_newtable(L);
  push_registry(L, Registry::pending);
  lua_getmetatable(L, -1);
  lua_setmetatable(L, -3);
  lua_pop(L, 1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, key_of(Registry::pending));
  show_to_modules(L, Registry::globals);
}

bool is_environment(lua_State* L, int index) {
  if (lua_getmetatable(L, index) == 0) return false;
  const void* metatable = lua_topointer(L, -1);
  lua_pop(L, 1);
  const Runtime& runtime = Runtime::of(L);
  return metatable == runtime.script_metatable || metatable == runtime.module_metatable;
}

int raw_get(lua_State* L, int table) {
  if (!is_environment(L, table)) return lua_rawget(L, table);
  const int key = lua_gettop(L);
  lua_pushvalue(L, key);
  if (lua_rawget(L, table) == LUA_TNIL) {
    push_registry(L, Registry::globals);
    lua_pushvalue(L, key);
    lua_rawget(L, -2);
  }
  lua_replace(L, key);
  lua_settop(L, key);
  return lua_type(L, key);
}

void push_visible_globals(lua_State* L, int environment) {
  lua_newtable(L);
  const int visible = lua_gettop(L);
  copy_entries(L, push_registry(L, Registry::globals), visible);
  copy_entries(L, environment, visible);
  lua_pushnil(L);
  set_raw_field(L, visible, "_G");
  lua_settop(L, visible);
}

void push_calling_environment(lua_State* L) {
  const int by_file = push_registry(L, Registry::file_envs);
  if (raw_field(L, by_file, calling_file(L)) == LUA_TNIL) push_registry(L, Registry::module_env);
  lua_replace(L, by_file);
  lua_settop(L, by_file);
}

int base_rawget(lua_State* L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  luaL_checkany(L, 2);
  lua_settop(L, 2);
  raw_get(L, 1);
  return 1;
}

int base_rawset(lua_State* L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  luaL_checkany(L, 3);
  lua_settop(L, 3);
  if (is_environment(L, 1)) {
    lua_settable(L, 1);
  } else {
    lua_rawset(L, 1);
  }
  return 1;
}

int base_setmetatable(lua_State* L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  luaL_argexpected(L, lua_isnil(L, 2) || lua_istable(L, 2), 2, "nil or table");
  if (is_environment(L, 1)) return luaL_error(L, "the metatable of _G cannot be replaced");
  if (luaL_getmetafield(L, 1, "__metatable") != LUA_TNIL)
    return luaL_error(L, "cannot change a protected metatable");
  lua_settop(L, 2);
  lua_setmetatable(L, 1);
  return 1;
}

void explain_foreign_call(lua_State* L) {
  constexpr std::string_view lead = "attempt to call a nil value (global '";
  const std::string_view message = text_at(L, -1);
  if (!message.ends_with("')") || message.rfind(lead) == std::string_view::npos || Vm::find(L) == nullptr ||
      Runtime::of(L).has_plain_globals())
    return;
  const std::size_t start = message.rfind(lead) + lead.size();
  const int error = lua_gettop(L);
  const int environments = push_registry(L, Registry::script_envs);
  for (const ScriptFile& script : Runtime::of(L).scripts) {
    lua_settop(L, environments);
    raw_field(L, environments, script.name);
    if (raw_field(L, -1, message.substr(start, message.size() - start - 2)) != LUA_TFUNCTION) continue;
    lua_pushfstring(
        L, "%s; that function belongs to the script '%s' (%s): put shared code in a module, or use game.call",
        lua_tostring(L, error), script.name.c_str(), script.file.c_str());
    lua_replace(L, error);
    break;
  }
  lua_settop(L, error);
}

}  // namespace moonstate::detail
