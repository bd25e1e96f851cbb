#include "saver/anchors.hpp"

#include "base/fail.hpp"
#include "saver/engine_tables.hpp"
#include "vm/layout/frames.hpp"
#include "vm/layout/heap_view.hpp"
#include "vm/layout/stack.hpp"

namespace moonstate::detail {
namespace {

bool is_reference(lua_State* L, int key) {
  return lua_isinteger(L, key) != 0 && lua_tointeger(L, key) > LUA_RIDX_LAST;
}

bool has_entry(lua_State* L, int table, int key, int value = 0) {
  lua_pushvalue(L, key);
  const bool is_there = lua_rawget(L, table) != LUA_TNIL && (value == 0 || lua_rawequal(L, -1, value) != 0);
  lua_pop(L, 1);
  return is_there;
}

/// Calls `visit(key, value)` for each anchor of an object that is not as it was at the end of the base.
template <typename Visit>
void for_each_later_anchor(lua_State* L, Visit visit) {
  const int pristine = push_note(L, "registry");
  const int ours = push_note(L, "own keys");
  for_each_entry(L, LUA_REGISTRYINDEX, [&] {
    const int key = ours + 1;
    const bool is_light =
        lua_islightuserdata(L, key) && lua_touserdata(L, key) != &makers_key && !has_entry(L, ours, key);
    if ((is_light || is_reference(L, key)) && lua_type(L, key + 1) >= LUA_TTABLE &&
        !has_entry(L, pristine, key, key + 1))
      visit(key, key + 1);
  });
  lua_settop(L, pristine - 1);
}

/// Whether a load fills it in place, or leaves it alone.
bool outlasts_a_load(lua_State* L, int value) {
  const void* block = HeapView().block(argument_at(L, value));
  if (block == nullptr) return true;
  const std::uint64_t stamp = Vm::of(L).stamps().of(block);
  const bool is_filled = lua_istable(L, value) || lua_isfunction(L, value);
  const bool is_named = has_entry(L, push_registry(L, Registry::named), value);
  lua_pop(L, 1);
  return is_named || (is_filled && Stamp::rank(stamp) != 0) || lua_tothread(L, value) == Runtime::of(L).L();
}

constexpr std::string_view boots_references = "boot's references";

/// The engine may take a number of boot's from its save, or from today's boot. So both must mean the same.
void expect_same_numbers(lua_State* L, int saved, int present) {
  for (const int table : {saved, present}) {
    for_each_entry(L, table, [&] {
      const int value = lua_gettop(L);
      if (!is_reference(L, value - 1)) return;
      lua_pushvalue(L, value - 1);
      const int type = lua_rawget(L, table == saved ? present : saved);
      const bool is_filled = type == LUA_TTABLE || type == LUA_TFUNCTION;
      if (type == lua_type(L, value) && (!is_filled || lua_rawequal(L, value, -1) != 0)) return;
      const std::string path = fmt::format("(registry)[{}]", lua_tointeger(L, value - 1));
      fail_with_fix(
          Code::host_mismatch, path,
          "the save has the engine's references by their numbers, but boot no longer puts the same in " +
              path,
          "keep the engine's callbacks and coroutines in the table of `push_kept`, under names");
    });
  }
}

void set_registry(lua_State* L, int key, int value) {
  lua_pushvalue(L, key);
  lua_pushvalue(L, value);
  lua_rawset(L, LUA_REGISTRYINDEX);
}

}  // namespace

void push_anchored_objects(lua_State* L) {
  lua_newtable(L);
  const int objects = lua_gettop(L);
  for_each_entry(L, LUA_REGISTRYINDEX, [&] {
    if ((!lua_islightuserdata(L, -2) && !is_reference(L, -2)) || lua_type(L, -1) < LUA_TTABLE) return;
    lua_pushvalue(L, -2);
    lua_rawset(L, objects);
  });
}

void note_boots_anchors(lua_State* L) {
  const int keys = push_note(L, "anchors");
  const int values = push_note(L, "anchored");
  const int by_age = values + 1;
  const int sorted = values + 2;
  lua_newtable(L);
  lua_newtable(L);
  for_each_later_anchor(L, [&](int key, int value) {
    lua_pushvalue(L, key);
    lua_pushvalue(L, value);
    lua_rawset(L, values);
    // A reference has its own order.
    lua_pushvalue(L, is_reference(L, key) ? key : value);
    lua_pushvalue(L, key);
    lua_rawset(L, by_age);
  });
  const lua_Integer count = Runtime::of(L).key_order.value().store_sorted(L, by_age, 0, sorted, 1);
  for (lua_Integer i = 1; i <= count; ++i) {
    lua_rawgeti(L, sorted, i);
    lua_rawget(L, by_age);
    lua_rawseti(L, keys, i);
  }
  lua_settop(L, keys - 1);
}

void copy_out_anchors(lua_State* L, int engine) {
  const int saved = push_part(L, engine, "anchors");
  const int keys = push_note(L, "anchors");
  const int values = push_note(L, "anchored");
  for (lua_Integer i = 1; lua_rawgeti(L, keys, i) != LUA_TNIL; ++i, lua_settop(L, values)) {
    // A reference that has been given back may be another's by now.
    if (lua_rawget(L, is_reference(L, -1) ? values : LUA_REGISTRYINDEX) == LUA_TNIL) lua_pushboolean(L, 0);
    lua_rawseti(L, saved, i);
  }
}

void copy_out_references(lua_State* L, int engine, bool has_booted) {
  const int numbered = push_part(L, engine, "references");
  const int of_boot = push_part(L, engine, boots_references);
  if (!has_booted) return;
  const int values = push_note(L, "anchored");
  const int pristine = push_note(L, "registry");
  for (const int table : {numbered, of_boot}) clear_table(L, table);
  for_each_entry(L, values, [&] {
    if (!is_reference(L, pristine + 1)) return;
    lua_pushvalue(L, pristine + 1);
    lua_insert(L, -2);
    lua_rawset(L, of_boot);
  });
  for_each_entry(L, LUA_REGISTRYINDEX, [&] {
    const int key = pristine + 1;
    if (!is_reference(L, key) || has_entry(L, values, key, key + 1) ||
        (lua_type(L, key + 1) >= LUA_TTABLE && has_entry(L, pristine, key, key + 1)))
      return;
    lua_pushvalue(L, key);
    lua_insert(L, -2);
    lua_rawset(L, numbered);
  });
  lua_pushboolean(L, 1);
  set_raw_field(L, numbered, "saved");
}

void copy_in_anchors(lua_State* L, int engine, References references) {
  const int saved = push_part(L, engine, "anchors");
  const int keys = push_note(L, "anchors");
  const int values = push_note(L, "anchored");
  const int numbered = references == References::saved ? push_part(L, engine, "references") : 0;
  const int pristine = push_note(L, "registry");
  const int key = pristine + 1;
  const bool has_numbers = numbered != 0 && raw_field(L, numbered, "saved") != LUA_TNIL;
  if (has_numbers) expect_same_numbers(L, push_part(L, engine, boots_references), values);
  lua_settop(L, pristine);
  for_each_entry(L, LUA_REGISTRYINDEX, [&] {
    if (!has_numbers || !is_reference(L, key) || has_entry(L, values, key, key + 1) ||
        has_entry(L, pristine, key, key + 1))
      return;
    lua_pushnil(L);
    set_registry(L, key, key + 2);
  });
  // Where a patch has changed their number, those that a load fills in place are still right.
  for (lua_Integer i = 1; lua_rawlen(L, saved) == lua_rawlen(L, keys) && lua_rawgeti(L, keys, i) != LUA_TNIL;
       ++i, lua_settop(L, pristine)) {
    const int type = lua_rawgeti(L, saved, i);
    lua_pushvalue(L, key);
    const int expected_type = lua_rawget(L, values);
    const bool is_still_boots =
        !is_reference(L, key) || has_numbers || has_entry(L, LUA_REGISTRYINDEX, key, key + 2);
    const bool stays = is_reference(L, key) && (type == LUA_TTABLE || type == LUA_TFUNCTION);
    if (type != expected_type || !is_still_boots) continue;
    if (type == LUA_TUSERDATA && (lua_getmetatable(L, key + 1) + lua_getmetatable(L, key + 2) == 1 ||
                                  (lua_gettop(L) > key + 2 && lua_rawequal(L, -1, -2) == 0)))
      continue;
    set_registry(L, key, key + (stays ? 2 : 1));
    lua_pushvalue(L, key);
    lua_pushvalue(L, key + (stays ? 2 : 1));
    lua_rawset(L, values);
  }
  lua_settop(L, pristine);
  if (!has_numbers) return;
  for_each_entry(L, numbered, [&] {
    if (is_reference(L, key)) set_registry(L, key, key + 1);
  });
}

void refuse_plays_anchors(lua_State* L, References references) {
  if (references == References::external) return;
  Vm::of(L).stamps().catch_up(L);
  const int values = push_note(L, "anchored");
  // An engine that keeps something in the kept table takes its reference again after a load.
  const int kept = push_registry(L, Registry::kept);
  const int in_kept = kept + 1;
  lua_newtable(L);
  for_each_entry(L, kept, [&] {
    for (const int part : {in_kept + 1, in_kept + 2}) {
      if (lua_type(L, part) < LUA_TTABLE) continue;
      lua_pushvalue(L, part);
      lua_pushboolean(L, 1);
      lua_rawset(L, in_kept);
    }
  });
  for_each_later_anchor(L, [&](int key, int value) {
    const bool is_saved = is_reference(L, key)
                              ? references == References::saved || has_entry(L, values, key, value)
                              : has_entry(L, values, key);
    if (is_saved || outlasts_a_load(L, value) || has_entry(L, in_kept, value)) return;
    if (!is_reference(L, key) && lua_istable(L, value) && luaL_getmetafield(L, value, "__mode") != LUA_TNIL)
      return;
    const char* type = lua_isthread(L, value) ? "coroutine" : luaL_typename(L, value);
    const std::string path = is_reference(L, key) ? fmt::format("(registry)[{}]", lua_tointeger(L, key))
                                                  : "(registry)[<light userdata>]";
    fail_with_fix(
        Code::unsaveable, path,
        fmt::format("cannot save the {} that play has put in {}, since the engine holds its key", type, path),
        "keep it in the table of `push_kept`; or set the option `references` to `saved` if the engine saves "
        "such keys itself, or to `external` if they are the process's");
  });
}

}  // namespace moonstate::detail
