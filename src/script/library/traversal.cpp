#include "script/library/traversal.hpp"

#include "script/library/environment.hpp"
#include "script/runtime.hpp"
#include "vm/layout/cursor.hpp"
#include "vm/layout/result_uses.hpp"
#include "vm/layout/self_test.hpp"

namespace moonstate::detail {
namespace {

lua_Integer integer_in(lua_State* L, int table, lua_Integer key) {
  lua_rawgeti(L, table, key);
  const lua_Integer value = lua_tointeger(L, -1);
  lua_pop(L, 1);
  return value;
}

void set_integer(lua_State* L, int table, lua_Integer key, lua_Integer value) {
  lua_pushinteger(L, value);
  lua_rawseti(L, table, key);
}

/// Pushes a plain table that has the keys of the one at 1.
void push_keys_holder(lua_State* L) {
  if (is_environment(L, 1)) return push_visible_globals(L, 1);
  lua_pushvalue(L, 1);
}

/// Pushes a cursor over the table at 1, and returns its index.
int push_cursor(lua_State* L, int cleared_key) {
  const int cursor = lua_gettop(L) + 1;
  push_keys_holder(L);
  KeyOrder& order = *Runtime::of(L).key_order;
  // The keys are read again after this allocation, in which the collector may take some.
  lua_createtable(L, static_cast<int>(order.count(L, cursor) + cursor_keys), 0);
  lua_insert(L, cursor);
  const lua_Integer count = order.store_sorted(L, cursor + 1, cleared_key, cursor, cursor_keys);
  lua_settop(L, cursor);
  lua_pushvalue(L, 1);
  lua_rawseti(L, cursor, cursor_table);
  set_integer(L, cursor, cursor_at, cursor_keys - 1);
  set_integer(L, cursor, cursor_end, cursor_keys + count);
  return cursor;
}

/// The same for a loop that never asks for a second key.
void push_first_key_cursor(lua_State* L) {
  lua_createtable(L, cursor_keys, 0);
  const int cursor = lua_gettop(L);
  Runtime::of(L).key_order->push_first(L, 1);
  set_integer(L, cursor, cursor_at, cursor_keys - 1);
  set_integer(L, cursor, cursor_end, cursor_keys + (lua_isnil(L, -1) ? 0 : 1));
  lua_rawseti(L, cursor, cursor_keys);
  lua_pushvalue(L, 1);
  lua_rawseti(L, cursor, cursor_table);
}

/// Pushes the next key that still has a value, and that value. A weak cursor has holes, but no more than
/// `holes` in a row, which keeps a forged one from spinning.
bool advance(lua_State* L, int cursor, int table) {
  constexpr lua_Integer most_holes = 1 << 26;
  lua_Integer at = integer_in(L, cursor, cursor_at) & INT32_MAX;
  for (lua_Integer holes = 0; holes < most_holes; lua_pop(L, 2)) {
    if (lua_rawgeti(L, cursor, ++at) == LUA_TNIL) {
      if (at >= integer_in(L, cursor, cursor_end)) break;
      ++holes;
    }
    lua_pushvalue(L, -1);
    if (lua_rawget(L, table) == LUA_TNIL) {
      lua_copy(L, -2, -1);
      if (raw_get(L, table) == LUA_TNIL) continue;
    }
    set_integer(L, cursor, cursor_at, at);
    return true;
  }
  return false;
}

bool is_at(lua_State* L, int cursor, int key) {
  lua_rawgeti(L, cursor, integer_in(L, cursor, cursor_at));
  const bool is_same = lua_rawequal(L, -1, key) != 0;
  lua_pop(L, 1);
  return is_same;
}

void set_walk(lua_State* L, int walks, int cursor) {
  lua_pushvalue(L, 1);
  if (cursor == 0) {
    lua_pushnil(L);
  } else {
    lua_pushvalue(L, cursor);
  }
  lua_rawset(L, walks);
}

int first_entry(lua_State* L, int walks, int cursor) {
  push_keys_holder(L);
  Runtime::of(L).key_order->push_first(L, cursor + 1);
  if (lua_isnil(L, -1)) return 1;
  // Or else the traversal that starts here would go on with the keys of one that was abandoned.
  if (lua_istable(L, cursor) && is_at(L, cursor, cursor + 2)) set_walk(L, walks, 0);
  lua_pushvalue(L, -1);
  raw_get(L, 1);
  return 2;
}

/// Pushes a table from each key of a cursor to its place there.
int push_key_places(lua_State* L, int cursor) {
  const int known = push_registry(L, Registry::key_places);
  lua_pushvalue(L, cursor);
  if (lua_rawget(L, known) == LUA_TNIL) {
    lua_newtable(L);
    lua_replace(L, known + 1);
    lua_getmetatable(L, known);
    lua_setmetatable(L, known + 1);
    for_each_entry(L, cursor, [&] {
      if (lua_tointeger(L, -2) < cursor_keys || lua_rawequal(L, -1, -1) == 0) return;
      lua_pushvalue(L, -2);
      lua_rawset(L, known + 1);
    });
    lua_pushvalue(L, cursor);
    lua_pushvalue(L, known + 1);
    lua_rawset(L, known);
  }
  return known + 1;
}

/// Moves a cursor to the key at 2, if it has that and all the others of the table at 1.
bool seek(lua_State* L, int cursor) {
  if (is_environment(L, 1)) return false;
  const int places = push_key_places(L, cursor);
  lua_pushvalue(L, 2);
  const bool can_seek =
      lua_rawget(L, places) != LUA_TNIL && Runtime::of(L).key_order->has_all_keys(L, 1, cursor, places);
  if (can_seek) lua_rawseti(L, cursor, cursor_at);
  lua_settop(L, cursor);
  return can_seek;
}

/// For a caller that only asks whether the table at 1 is empty. Any key will do that counts as true.
bool push_any_key(lua_State* L) {
  const int top = lua_gettop(L);
  lua_pushnil(L);
  const bool is_found = lua_next(L, 1) != 0;
  lua_settop(L, top);
  // Which key Lua finds differs between runs, so `false` must count the same wherever it lies.
  lua_pushboolean(L, 0);
  if (lua_rawget(L, 1) != LUA_TNIL) return false;
  if (is_found) lua_pushboolean(L, 1);
  return true;
}

/// Puts at `cursor` a new one that stands at the key at 2. It is weak, so it keeps no cleared key alive.
void start_walk(lua_State* L, int walks, int cursor) {
  lua_pushvalue(L, 2);
  const bool is_cleared = raw_get(L, 1) == LUA_TNIL;
  push_cursor(L, is_cleared ? 2 : 0);
  lua_replace(L, cursor);
  const lua_Integer end = integer_in(L, cursor, cursor_end);
  for (lua_Integer at = cursor_keys; at < end; ++at) {
    set_integer(L, cursor, cursor_at, at);
    if (is_at(L, cursor, 2)) break;
  }
  lua_getmetatable(L, push_registry(L, Registry::objects));
  lua_setmetatable(L, cursor);
  set_walk(L, walks, cursor);
}

int native_next(lua_State* L) {
  if (lua_next(L, 1) != 0) return 2;
  lua_pushnil(L);
  return 1;
}

}  // namespace

int base_pairs(lua_State* L) {
  luaL_checkany(L, 1);
  lua_settop(L, 1);
  if (luaL_getmetafield(L, 1, "__pairs") != LUA_TNIL) {
    lua_pushvalue(L, 1);
    lua_callk(L, 1, LUA_MULTRET, 0, finish_pairs);
    return finish_pairs(L, LUA_OK, 0);
  }
  luaL_checktype(L, 1, LUA_TTABLE);
  const bool is_plain = !is_environment(L, 1);
  const bool is_native = is_plain && Runtime::of(L).world.options().native_order;
  const ResultUse use = is_native || !layout_is_known() ? ResultUse::other : use_of_results(L, base_pairs);
  // A `for` hides its iterator, so it can have a faster one that keeps its own place.
  if (use != ResultUse::loop && use != ResultUse::single_round) {
    lua_pushcfunction(L, base_next);
    lua_pushvalue(L, 1);
  } else if (is_plain && use == ResultUse::single_round) {
    lua_pushcfunction(L, step_cursor);
    push_first_key_cursor(L);
  } else if (is_plain && push_record_cursor(L)) {
    lua_pushcfunction(L, step_cursor);
    lua_insert(L, -2);
  } else if (is_plain && sequence_length(L, 1) >= 0) {
    lua_pushcfunction(L, step_sequence);
    lua_pushvalue(L, 1);
  } else {
    lua_pushcfunction(L, step_cursor);
    push_cursor(L, 0);
  }
  lua_pushnil(L);
  return 3;
}

int finish_pairs(lua_State* L, int /*status*/, lua_KContext /*context*/) {
  lua_settop(L, 4);
  return 3;
}

int base_next(lua_State* L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, 2);
  if (Runtime::of(L).world.options().native_order && !is_environment(L, 1)) return native_next(L);
  if (lua_isnil(L, 2) && layout_is_known() && use_of_results(L, nullptr) == ResultUse::test &&
      !is_environment(L, 1) && push_any_key(L))
    return 1;
  lua_settop(L, 2);
  const int walks = push_registry(L, Registry::walks);
  const int cursor = walks + 1;
  lua_pushvalue(L, 1);
  lua_rawget(L, walks);
  if (lua_isnil(L, 2)) return first_entry(L, walks, cursor);
  luaL_argcheck(L, lua_rawequal(L, 2, 2), 2, "invalid key");
  if (!lua_istable(L, cursor) || !(is_at(L, cursor, 2) || seek(L, cursor))) start_walk(L, walks, cursor);
  if (advance(L, cursor, 1)) return 2;
  set_walk(L, walks, 0);
  lua_pushnil(L);
  return 1;
}

int step_sequence(lua_State* L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  const lua_Integer last = lua_tointeger(L, 2) & (LUA_MAXINTEGER >> 1);
  constexpr lua_Integer short_gap = 8;
  for (lua_Integer key = last + 1; key <= last + short_gap; ++key, lua_pop(L, 2)) {
    lua_pushinteger(L, key);
    if (lua_rawgeti(L, 1, key) != LUA_TNIL) return 2;
  }
  // The end, unless a long run of items ahead was cleared.
  lua_Integer least = 0;
  if (const lua_Integer length = sequence_length(L, 1); length < 0 || length > last) {
    for_each_entry(L, 1, [&] {
      const lua_Integer key = lua_isinteger(L, -2) != 0 ? lua_tointeger(L, -2) : 0;
      if (key > last && (least == 0 || key < least)) least = key;
    });
  }
  if (least == 0) {
    lua_pushnil(L);
    return 1;
  }
  lua_pushinteger(L, least);
  lua_rawgeti(L, 1, least);
  return 2;
}

int step_cursor(lua_State* L) {
  // Only where the layout is known does `pairs` give this function, or a save load.
  if (const int results = step_intact_cursor(L); results != 0) return results;
  luaL_checktype(L, 1, LUA_TTABLE);
  luaL_argcheck(L, lua_rawgeti(L, 1, cursor_table) == LUA_TTABLE, 1, "not what pairs gave");
  if (advance(L, 1, lua_gettop(L))) return 2;
  lua_pushnil(L);
  return 1;
}

}  // namespace moonstate::detail
