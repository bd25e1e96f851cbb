#include <algorithm>
#include <climits>

#include "script/library/base_library.hpp"
#include "vm/layout/self_test.hpp"
#include "vm/layout/table_slots.hpp"

namespace moonstate::detail {
namespace {

constexpr int comparator = 2;
/// A copy of the items, which the comparison cannot change. It is their places in it that are sorted.
constexpr int held_items = 3;

bool sorts_before(lua_State* L, bool has_comparator, int a, int b) {
  if (has_comparator) lua_pushvalue(L, comparator);
  lua_rawgeti(L, held_items, a);
  lua_rawgeti(L, held_items, b);
  if (has_comparator) lua_call(L, 2, 1);
  const int is_before = has_comparator ? lua_toboolean(L, -1) : lua_compare(L, -2, -1, LUA_OPLT);
  lua_pop(L, has_comparator ? 1 : 2);
  return is_before != 0;
}

/// Merges the runs [left, middle) and [middle, end).
template <typename IsBefore>
void merge_runs(const int* left, const int* middle, const int* end, int* to, IsBefore is_before) {
  const int* right = middle;
  while (left != middle && right != end) *to++ = is_before(*right, *left) ? *right++ : *left++;
  std::copy(right, end, std::copy(left, middle, to));
}

}  // namespace

int table_sort(lua_State* L) {
  if (lua_type(L, 1) != LUA_TUSERDATA) luaL_checktype(L, 1, LUA_TTABLE);
  if (!lua_isnoneornil(L, comparator)) luaL_checktype(L, comparator, LUA_TFUNCTION);
  const lua_Integer count = luaL_len(L, 1);
  if (count < 2) return 0;
  luaL_argcheck(L, count < INT_MAX, 1, "array too big");
  lua_settop(L, comparator);
  lua_createtable(L, static_cast<int>(count), 0);
  auto* from = static_cast<int*>(lua_newuserdatauv(L, 2 * static_cast<std::size_t>(count) * sizeof(int), 0));
  int* to = from + count;
  for (int i = 1; i <= count; ++i) {
    lua_geti(L, 1, i);
    lua_rawseti(L, held_items, i);
    from[i - 1] = i;
  }
  const bool has_comparator = !lua_isnil(L, comparator);
  const auto is_before = [=, is_direct = has_comparator && layout_is_known()](int a, int b) {
    return is_direct ? call_with_items(L, comparator, held_items, a, b)
                     : sorts_before(L, has_comparator, a, b);
  };
  for (lua_Integer width = 1; width < count; width *= 2, std::swap(from, to)) {
    for (lua_Integer start = 0; start < count; start += 2 * width)
      merge_runs(from + start, from + std::min(start + width, count),
                 from + std::min(start + 2 * width, count), to + start, is_before);
  }
  for (int i = 1; i <= count; ++i) {
    lua_rawgeti(L, held_items, from[i - 1]);
    lua_seti(L, 1, i);
  }
  return 0;
}

}  // namespace moonstate::detail
