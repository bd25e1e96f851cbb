#include "script/library/base_library.hpp"
#include "vm/protect.hpp"

namespace moonstate::detail {
namespace {

const char find_key = 0;

enum GmatchUpvalue { gmatch_subject = 1, gmatch_pattern, gmatch_from, gmatch_last_end };

}  // namespace

void keep_string_find(lua_State* L) { lua_rawsetp(L, LUA_REGISTRYINDEX, &find_key); }

int string_gmatch(lua_State* L) {
  luaL_checkstring(L, 1);
  const bool starts_with_caret = *luaL_checkstring(L, 2) == '^';
  const auto size = static_cast<lua_Integer>(lua_rawlen(L, 1));
  const lua_Integer start = luaL_optinteger(L, 3, 1);
  lua_settop(L, 2);
  // To `gmatch` it is a plain character, and to `find` an anchor.
  if (starts_with_caret) {
    lua_pushliteral(L, "%");
    lua_insert(L, 2);
    lua_concat(L, 2);
  }
  lua_pushinteger(L, start > 0 ? start : start == 0 || start < -size ? 1 : size + start + 1);
  lua_pushinteger(L, -1);
  lua_pushcclosure(L, step_gmatch, gmatch_last_end);
  return 1;
}

int step_gmatch(lua_State* L) {
  const lua_Integer last_end = lua_tointeger(L, lua_upvalueindex(gmatch_last_end));
  lua_Integer start = 0;
  lua_Integer end = last_end;
  // An empty match right after the last one does not count.
  for (lua_Integer from = lua_tointeger(L, lua_upvalueindex(gmatch_from)); end == last_end;
       from = start + 1) {
    lua_settop(L, 0);
    lua_rawgetp(L, LUA_REGISTRYINDEX, &find_key);
    lua_pushvalue(L, lua_upvalueindex(gmatch_subject));
    lua_pushvalue(L, lua_upvalueindex(gmatch_pattern));
    lua_pushinteger(L, from);
    lua_call(L, 3, LUA_MULTRET);
    if (lua_isnil(L, 1)) return 0;
    start = lua_tointeger(L, 1);
    end = lua_tointeger(L, 2);
  }
  luaL_checkstack(L, 1, "too many captures");
  lua_copy(L, 2, lua_upvalueindex(gmatch_last_end));
  lua_pushinteger(L, end + 1);
  lua_replace(L, lua_upvalueindex(gmatch_from));
  if (lua_gettop(L) > 2) return lua_gettop(L) - 2;
  const char* subject = lua_tostring(L, lua_upvalueindex(gmatch_subject));
  lua_pushlstring(L, subject + start - 1, static_cast<std::size_t>(end - start + 1));
  return 1;
}

}  // namespace moonstate::detail
