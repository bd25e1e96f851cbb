#include "script/library/externals.hpp"

#include <algorithm>

#include "script/library/dotted_paths.hpp"
#include "script/modules/modules.hpp"
#include "script/runtime.hpp"

namespace moonstate::detail {
namespace {

/// Goes breadth first from the named tables at `starts`, by string keys in their order and to a depth.
/// `visit` sees each value with its path on top of it, and says whether to go into it.
template <typename Visit>
void for_each_path(lua_State* L, int starts, int depth, Visit visit) {
  luaL_checkstack(L, LUA_MINSTACK, nullptr);
  const int paths = lua_gettop(L) + 1;
  const int queue = paths + 1;
  const int table = queue + 1;
  lua_newtable(L);
  lua_newtable(L);
  lua_Integer queued = 1;
  lua_pushvalue(L, starts);
  lua_rawseti(L, queue, 1);
  for (lua_Integer next = 1, level_end = 1; next <= queued && depth >= 0; ++next, lua_settop(L, queue)) {
    lua_rawgeti(L, queue, next);
    lua_pushvalue(L, table);
    lua_rawget(L, paths);
    lua_newtable(L);
    const lua_Integer count = Runtime::of(L).key_order.value().store_sorted(L, table, 0, table + 2, 1);
    for (lua_Integer i = 1; i <= count; ++i, lua_settop(L, table + 2)) {
      if (lua_rawgeti(L, table + 2, i) != LUA_TSTRING) continue;
      lua_pushvalue(L, -1);
      if (lua_rawget(L, table) < LUA_TTABLE) continue;
      lua_pushvalue(L, -1);
      if (lua_rawget(L, paths) != LUA_TNIL) continue;
      lua_pop(L, 1);
      lua_pushfstring(L, next == 1 ? "%s%s" : "%s.%s", next == 1 ? "" : lua_tostring(L, table + 1),
                      lua_tostring(L, table + 3));
      const bool goes_in = visit() && lua_istable(L, table + 4);
      lua_settop(L, table + 5);
      lua_pushvalue(L, table + 4);
      if (goes_in) lua_rawseti(L, queue, ++queued);
      lua_settop(L, table + 5);
      lua_rawset(L, paths);
    }
    if (next == level_end) level_end = queued, --depth;
  }
  lua_settop(L, paths - 1);
}

bool is_empty_table(lua_State* L, int table) {
  lua_pushnil(L);
  if (lua_next(L, table) == 0) return true;
  lua_pop(L, 2);
  return false;
}

bool is_of_base(lua_State* L, int value) {
  value = lua_absindex(L, value);
  push_registry(L, Registry::named);
  lua_pushvalue(L, value);
  const bool is_named = lua_rawget(L, -2) != LUA_TNIL;
  lua_pop(L, 2);
  return is_named;
}

}  // namespace

int game_external(lua_State* L) {
  const Runtime& runtime = Runtime::of(L);
  if (runtime.counters->has_booted)
    return luaL_error(L, "game.external says what a load leaves alone, so only boot can call it");
  const int externals = push_registry(L, Registry::externals);
  for (int at = 1; at < externals; ++at, lua_settop(L, externals)) {
    luaL_argexpected(L, lua_istable(L, at) || lua_type(L, at) == LUA_TSTRING, at, "a name or a table");
    if (!lua_istable(L, at)) {
      lua_pushboolean(L, 1);
      set_raw_field(L, externals, text_at(L, at));
      continue;
    }
    // Unless it turns out to have a path, it goes by its place among those of its file.
    const std::string_view file = calling_file(L);
    push_text(L, file.substr(file.find_last_of("/\\") + 1));
    for (int place = 1; lua_pushfstring(L, "%s#%d", lua_tostring(L, externals + 1), place),
             raw_field(L, externals, text_at(L, -1)) != LUA_TNIL;
         ++place)
      lua_pop(L, 2);
    lua_copy(L, at, -1);
    lua_rawset(L, externals);
  }
  return 0;
}

void name_external_tables(lua_State* L) {
  constexpr int deepest = 3;
  const int externals = push_registry(L, Registry::externals);
  const int unnamed = externals + 1;
  const int starts = externals + 2;
  lua_newtable(L);
  for_each_entry(L, externals, [&] {
    if (!lua_istable(L, -1)) return;
    lua_pushvalue(L, -2);
    lua_rawset(L, unnamed);
  });
  if (is_empty_table(L, unnamed)) return;
  lua_newtable(L);
  for (const Registry root : {Registry::loaded, Registry::globals})
    copy_entries(L, push_registry(L, root), starts);
  lua_pushnil(L);
  set_raw_field(L, starts, LUA_GNAME);
  for_each_path(L, starts, deepest, [&] {
    const int path = lua_gettop(L);
    lua_pushvalue(L, path - 1);
    if (lua_rawget(L, unnamed) == LUA_TNIL) return true;
    lua_pushnil(L);
    lua_rawset(L, externals);
    lua_pushvalue(L, path - 1);
    set_raw_field(L, externals, text_at(L, path));
    return false;
  });
}

void push_external_values(lua_State* L) {
  constexpr int deepest = 8;
  const int values = lua_gettop(L) + 1;
  lua_newtable(L);
  for_each_entry(L, push_registry(L, Registry::externals), [&] {
    const int name = lua_gettop(L) - 1;
    if (!lua_istable(L, -1)) {
      const std::string_view key = push_holder_of(L, text_at(L, name));
      if (!lua_isnil(L, -1)) raw_field(L, -1, key);
    }
    set_raw_field(L, values, text_at(L, name));
  });
  lua_settop(L, values);
  if (is_empty_table(L, values)) return;
  // Play may hold a texture of an external table. A table in there may be the game's own, so it gets no name.
  lua_newtable(L);
  for_each_path(L, values, deepest, [&] {
    if (is_of_base(L, -2)) return lua_istable(L, -2) && raw_field(L, values, text_at(L, -1)) != LUA_TNIL;
    if (lua_isuserdata(L, -2) == 0 && lua_iscfunction(L, -2) == 0) return true;
    lua_pushvalue(L, -2);
    set_raw_field(L, values + 1, text_at(L, -2));
    return false;
  });
  copy_entries(L, values + 1, values);
  lua_settop(L, values);
}

void read_externals(lua_State* L, const Inspector& inspector, StateTraits& traits) {
  const int externals = push_registry(L, Registry::externals);
  if (is_empty_table(L, externals)) return lua_settop(L, externals - 1);
  std::erase_if(traits.permanents, [](const Permanent& permanent) { return permanent.is_external; });
  traits.external_fields.clear();
  traits.external_paths.clear();
  push_external_values(L);
  for_each_entry(L, externals + 1, [&] {
    // What the library has keeps its own name.
    if (lua_type(L, -1) < LUA_TTABLE || (!lua_istable(L, -1) && is_of_base(L, -1))) return;
    const Raw value = inspector.at(-1);
    traits.permanents.push_back(
        {"(external)." + std::string(text_at(L, -2)), value, lua_tocfunction(L, -1), true});
  });
  std::ranges::sort(traits.permanents, {}, &Permanent::name);
  for_each_entry(L, externals, [&] {
    traits.external_paths.emplace(text_at(L, -2));
    if (lua_istable(L, -1)) return;
    const std::string_view key = push_holder_of(L, text_at(L, -2));
    const Raw holder = inspector.at(-1);
    if (holder.type == Raw::table) traits.external_fields[holder.bits].emplace(key);
  });
  lua_settop(L, externals - 1);
}

void put_back_externals(lua_State* L, int values) {
  const int externals = push_registry(L, Registry::externals);
  for_each_entry(L, externals, [&] {
    const std::string_view path = text_at(L, -2);
    if (lua_istable(L, -1)) return;
    const std::string_view key = push_holder_of(L, path);
    if (lua_isnil(L, -1)) return;
    raw_field(L, values, path);
    set_raw_field(L, -2, key);
  });
  lua_settop(L, externals - 1);
}

}  // namespace moonstate::detail
