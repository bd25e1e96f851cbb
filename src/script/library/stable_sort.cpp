#include <algorithm>
#include <climits>

#include "script/library/base_library.hpp"

namespace moonstate::detail {
namespace {

constexpr int comparator = 2;

bool sorts_before(lua_State* L, int a, int b) {
  if (lua_isnil(L, comparator)) return lua_compare(L, a, b, LUA_OPLT) != 0;
  lua_pushvalue(L, comparator);
  lua_pushvalue(L, a);
  lua_pushvalue(L, b);
  lua_call(L, 2, 1);
  const bool is_before = lua_toboolean(L, -1) != 0;
  lua_pop(L, 1);
  return is_before;
}

/// Merges the runs [start, middle) and [middle, end) of one table into the other.
void merge_runs(lua_State* L, int from, int to, lua_Integer start, lua_Integer middle, lua_Integer end) {
  const int left_value = lua_gettop(L) + 1;
  const int right_value = left_value + 1;
  lua_Integer left = start;
  lua_Integer right = middle;
  lua_rawgeti(L, from, left);
  lua_rawgeti(L, from, right);
  for (lua_Integer at = start; at < end; ++at) {
    const bool takes_right = left == middle || (right < end && sorts_before(L, right_value, left_value));
    lua_pushvalue(L, takes_right ? right_value : left_value);
    lua_rawseti(L, to, at);
    lua_rawgeti(L, from, takes_right ? ++right : ++left);
    lua_replace(L, takes_right ? right_value : left_value);
  }
  lua_pop(L, 2);
}

}  // namespace

int table_sort(lua_State* L) {
  if (lua_type(L, 1) != LUA_TUSERDATA) luaL_checktype(L, 1, LUA_TTABLE);
  if (!lua_isnoneornil(L, comparator)) luaL_checktype(L, comparator, LUA_TFUNCTION);
  const lua_Integer count = luaL_len(L, 1);
  if (count < 2) return 0;
  luaL_argcheck(L, count < INT_MAX, 1, "array too big");
  lua_settop(L, comparator);
  int from = comparator + 1;
  int to = comparator + 2;
  lua_createtable(L, static_cast<int>(count), 0);
  lua_createtable(L, static_cast<int>(count), 0);
  for (lua_Integer i = 1; i <= count; ++i) {
    lua_geti(L, 1, i);
    lua_rawseti(L, from, i);
  }
  for (lua_Integer width = 1; width < count; width *= 2, std::swap(from, to)) {
    for (lua_Integer start = 1; start <= count; start += 2 * width)
      merge_runs(L, from, to, start, std::min(start + width, count + 1),
                 std::min(start + 2 * width, count + 1));
  }
  for (lua_Integer i = 1; i <= count; ++i) {
    lua_rawgeti(L, from, i);
    lua_seti(L, 1, i);
  }
  return 0;
}

}  // namespace moonstate::detail
