#include "saver/hidden_state.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "document/keys.hpp"
#include "saver/anchors.hpp"
#include "saver/engine_tables.hpp"
#include "script/library/permanents.hpp"
#include "script/runtime.hpp"

namespace moonstate::detail {
namespace {

/// An item of the notes' "places": one place of the base that holds a value.
enum PlaceField : lua_Integer { place_name = 1, place_holder, place_number, place_pristine };

/// Its number is that of an upvalue or a user value, or 0 for the metatable.
void push_in_place(lua_State* L, int holder, int number) {
  if (number == 0 && lua_getmetatable(L, holder) == 0) lua_pushnil(L);
  if (number != 0)
    lua_isfunction(L, holder) ? void(lua_getupvalue(L, holder, number))
                              : void(lua_getiuservalue(L, holder, number));
}

void set_in_place(lua_State* L, int holder, int number) {
  if (number == 0) return void(lua_setmetatable(L, holder));
  lua_isfunction(L, holder) ? void(lua_setupvalue(L, holder, number))
                            : void(lua_setiuservalue(L, holder, number));
}

bool is_lua_function(lua_State* L, int index) {
  return lua_isfunction(L, index) && lua_iscfunction(L, index) == 0;
}

/// C code trusts the types of what it keeps, and a save is untrusted.
bool may_stand_for(lua_State* L, int value, int pristine) {
  return lua_isnil(L, pristine) ||
         (lua_type(L, value) == lua_type(L, pristine) && lua_isuserdata(L, value) == 0);
}

bool may_take(lua_State* L, int holder, int number, int value, int pristine) {
  if (number != 0) return may_stand_for(L, value, pristine);
  return lua_type(L, holder) != LUA_TUSERDATA && (lua_istable(L, value) || lua_isnil(L, value));
}

/// Takes its name and its holder from the top.
void add_place(lua_State* L, int places, int number) {
  const int holder = lua_gettop(L);
  lua_createtable(L, place_pristine, 0);
  for (const lua_Integer field : {place_name, place_holder}) {
    lua_pushvalue(L, holder - (field == place_name ? 1 : 0));
    lua_rawseti(L, -2, field);
  }
  lua_pushinteger(L, number);
  lua_rawseti(L, -2, place_number);
  push_in_place(L, holder, number);
  lua_rawseti(L, -2, place_pristine);
  append_to(L, places);
  lua_pop(L, 2);
}

/// Calls `visit(name, holder, number, pristine)` with indexes, and the number, of each place that is not
/// external.
template <typename Visit>
void for_each_place(lua_State* L, const StateTraits& traits, Visit visit) {
  const int places = push_note(L, "places");
  for (lua_Integer i = 1; lua_rawgeti(L, places, i) != LUA_TNIL; ++i, lua_settop(L, places)) {
    for (lua_Integer field = place_name; field <= place_pristine; ++field) lua_rawgeti(L, places + 1, field);
    if (!traits.is_external(text_at(L, places + 2)))
      visit(places + 2, places + 3, static_cast<int>(lua_tointeger(L, places + 4)), places + 5);
  }
  lua_settop(L, places - 1);
}

/// Pushes a closure that a save can hold, and that has this upvalue as its only one.
void push_cell_holder(lua_State* L, int function, int number) {
  raw_field(L, push_registry(L, Registry::chunks), cell_chunk_name);
  lua_call(L, 0, 1);
  lua_call(L, 0, 1);
  lua_remove(L, -2);
  lua_upvaluejoin(L, -1, 1, function, number);
}

bool is_type_metatable(lua_State* L, int value) {
  const int top = lua_gettop(L);
  const bool is_so = lua_istable(L, value) && (raw_field(L, value, "__name") == LUA_TSTRING ||
                                               (raw_field(L, value, "__gc"), lua_iscfunction(L, -1)) != 0 ||
                                               (raw_field(L, value, "__index"), lua_iscfunction(L, -1)) != 0);
  lua_settop(L, top);
  return is_so;
}

/// Whether a named entry of the registry is the process's: Lua's own, the Saver's, or a type that a binder
/// has made.
bool is_process_entry(lua_State* L, int key, int value, const StateTraits& traits) {
  const std::string_view name = text_at(L, key);
  const bool is_luas = name == LUA_LOADED_TABLE || name == LUA_PRELOAD_TABLE || name == "_CLIBS" ||
                       name == "_HOOKKEY" || name.starts_with("_IO_");
  if (is_luas || name.starts_with("moonstate.") || is_type_metatable(L, value)) return true;
  lua_pushfstring(L, "(registry).%s", lua_tostring(L, key));
  const bool is_external = traits.external_paths.contains(text_at(L, -1));
  lua_pop(L, 1);
  return is_external;
}

/// Calls `visit(key, present, pristine)` for each named entry that the registry has or had, or that the table
/// at `more` has.
template <typename Visit>
void for_each_registry_entry(lua_State* L, int more, const StateTraits& traits, Visit visit) {
  const int pristine = push_note(L, "registry");
  const int keys = pristine + 1;
  lua_newtable(L);
  for (const int table : {pristine, LUA_REGISTRYINDEX, more}) copy_entries(L, table, keys);
  for_each_entry(L, keys, [&] {
    const int key = keys + 1;
    if (lua_type(L, key) != LUA_TSTRING) return;
    raw_field(L, LUA_REGISTRYINDEX, text_at(L, key));
    raw_field(L, pristine, text_at(L, key));
    if (!is_process_entry(L, key, key + 2, traits) && !is_type_metatable(L, key + 3))
      visit(key, key + 2, key + 3);
  });
  lua_settop(L, pristine - 1);
}

/// Sets what the table has under that name to the value, if that is not the pristine one.
void note_change(lua_State* L, int table, int name, int value, int pristine) {
  if (lua_rawequal(L, value, pristine) != 0) {
    lua_pushnil(L);
  } else if (lua_isnil(L, value)) {
    raw_field(L, push_registry(L, Registry::permanents), removed_entry);
  } else {
    lua_pushvalue(L, value);
  }
  set_raw_field(L, table, text_at(L, name));
}

/// Pushes the value that such a note stands for.
void push_noted(lua_State* L, int table, int name, int pristine) {
  raw_field(L, push_registry(L, Registry::permanents), removed_entry);
  if (raw_field(L, table, text_at(L, name)) == LUA_TNIL) return lua_pushvalue(L, pristine);
  if (lua_rawequal(L, -1, -2) != 0) lua_pushnil(L);
}

[[noreturn]] void refuse_other_type(std::string_view name) {
  fail_with_fix(Code::unsaveable, name,
                fmt::format("cannot save {}: play has put a value there that the engine's C code could not "
                            "be trusted with after a load",
                            name),
                fmt::format("keep its type, or mark it with game.external(\"{}\")", name));
}

}  // namespace

void HiddenState::end_base(lua_State* L) {
  copy_entries(L, LUA_REGISTRYINDEX, push_note(L, "registry"));
  constexpr std::string_view maker = "return function(value) return function() return value end end";
  const int chunks = push_registry(L, Registry::chunks);
  if (luaL_loadbufferx(L, maker.data(), maker.size(), "=moonstate", "t") != LUA_OK) lua_error(L);
  set_raw_field(L, chunks, cell_chunk_name);
  // Each of these types has one metatable for all its values.
  const int places = push_note(L, "places");
  for (const int type : {LUA_TNIL, LUA_TBOOLEAN, LUA_TNUMBER, LUA_TSTRING, LUA_TFUNCTION, LUA_TTHREAD}) {
    lua_pushfstring(L, "(type %s)/metatable", lua_typename(L, type));
    if (type == LUA_TNIL) lua_pushnil(L);
    if (type == LUA_TBOOLEAN) lua_pushboolean(L, 1);
    if (type == LUA_TNUMBER) lua_pushinteger(L, 0);
    if (type == LUA_TSTRING) lua_pushliteral(L, "");
    if (type == LUA_TFUNCTION) lua_pushcfunction(L, lua_error);
    if (type == LUA_TTHREAD) lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
    add_place(L, places, 0);
  }
  base_size_ = static_cast<lua_Integer>(lua_rawlen(L, push_registry(L, Registry::named_in_order)));
  note_new_permanents(L);
}

void HiddenState::note_new_permanents(lua_State* L) {
  const int places = push_note(L, "places");
  const int cells = push_note(L, "cells");
  const int named = push_registry(L, Registry::named);
  const int in_order = push_registry(L, Registry::named_in_order);
  const int object = in_order + 1;
  for (; lua_rawgeti(L, in_order, noted_ + 1) != LUA_TNIL; ++noted_, lua_settop(L, in_order)) {
    lua_pushvalue(L, object);
    lua_rawget(L, named);
    const char* name = lua_tostring(L, object + 1);
    if (is_moonstates_own(name)) continue;
    const char* upvalue = nullptr;
    for (int number = 1;
         lua_isfunction(L, object) && (upvalue = lua_getupvalue(L, object, number)) != nullptr;
         ++number, lua_settop(L, object + 1)) {
      if (std::string_view(upvalue) == "_ENV") continue;
      // A cell that several functions share has the name that the first gives it.
      if (lua_rawgetp(L, cells, lua_upvalueid(L, object, number)) == LUA_TNIL) {
        lua_pushfstring(L, *upvalue == 0 || *upvalue == '(' ? "%s/%d" : "%s/%d %s", name, number, upvalue);
        lua_pushvalue(L, -1);
        lua_rawsetp(L, cells, lua_upvalueid(L, object, number));
      }
      lua_pushvalue(L, object);
      add_place(L, places, number);
    }
    for (int number = 0; lua_type(L, object) == LUA_TUSERDATA &&
                         (number == 0 || lua_getiuservalue(L, object, number) != LUA_TNONE);
         ++number) {
      lua_pushfstring(L, number == 0 ? "%s/metatable" : "%s/%d", name, number);
      lua_pushvalue(L, object);
      add_place(L, places, number);
      lua_settop(L, object + 1);
    }
  }
  lua_settop(L, places - 1);
}

void HiddenState::end_boot(lua_State* L, const StateTraits& traits) {
  note_boots_anchors(L);
  copy_out(L, traits);
  has_booted_ = true;
}

void HiddenState::copy_out(lua_State* L, const StateTraits& traits) {
  note_new_permanents(L);
  const int engine = push_registry(L, Registry::engine);
  const int upvalues = push_part(L, engine, "upvalues");
  const int values = push_part(L, engine, "values");
  for_each_place(L, traits, [&](int name, int holder, int number, int pristine) {
    if (number == 0 || !is_lua_function(L, holder)) {
      push_in_place(L, holder, number);
      return note_change(L, values, name, lua_gettop(L), pristine);
    }
    if (raw_field(L, upvalues, text_at(L, name)) != LUA_TNIL) return;
    push_cell_holder(L, holder, number);
    set_raw_field(L, upvalues, text_at(L, name));
  });
  const int registry = push_part(L, engine, "registry");
  for_each_registry_entry(L, registry, traits, [&](int key, int value, int pristine) {
    note_change(L, registry, key, value, pristine);
  });
  // The tables of a C module are no roots where play has required it.
  const int tables = push_part(L, engine, "tables");
  const int named = push_registry(L, Registry::named);
  const int in_order = push_registry(L, Registry::named_in_order);
  for (lua_Integer i = base_size_ + 1; lua_rawgeti(L, in_order, i) != LUA_TNIL;
       ++i, lua_settop(L, in_order)) {
    if (!lua_istable(L, -1)) continue;
    lua_pushvalue(L, -1);
    lua_rawget(L, named);
    lua_insert(L, -2);
    lua_rawset(L, tables);
  }
  lua_settop(L, engine);
  copy_out_anchors(L, engine);
  if (references_ == References::saved) copy_out_references(L, engine, has_booted_);
  lua_settop(L, engine - 1);
}

void HiddenState::copy_in(lua_State* L, const StateTraits& traits) const {
  const int engine = push_registry(L, Registry::engine);
  const int upvalues = push_part(L, engine, "upvalues");
  const int values = push_part(L, engine, "values");
  for_each_place(L, traits, [&](int name, int holder, int number, int pristine) {
    if (number == 0 || !is_lua_function(L, holder)) {
      push_noted(L, values, name, pristine);
      if (may_take(L, holder, number, lua_gettop(L), pristine)) set_in_place(L, holder, number);
      return;
    }
    raw_field(L, upvalues, text_at(L, name));
    if (is_lua_function(L, -1) && lua_upvalueid(L, -1, 1) != nullptr)
      lua_upvaluejoin(L, holder, number, -1, 1);
  });
  const int registry = push_part(L, engine, "registry");
  for_each_registry_entry(L, registry, traits, [&](int key, int /*value*/, int pristine) {
    push_noted(L, registry, key, pristine);
    const int value = lua_gettop(L);
    if (lua_rawequal(L, value, pristine) != 0 ||
        (may_stand_for(L, value, pristine) && !is_type_metatable(L, value)))
      set_raw_field(L, LUA_REGISTRYINDEX, text_at(L, key));
  });
  lua_settop(L, engine);
  copy_in_anchors(L, engine, references_);
  lua_settop(L, engine - 1);
}

void HiddenState::refuse_what_is_left(lua_State* L, const StateTraits& traits) const {
  for_each_place(L, traits, [&](int name, int holder, int number, int pristine) {
    push_in_place(L, holder, number);
    const bool is_saved = (number != 0 && is_lua_function(L, holder)) || lua_rawequal(L, -1, pristine) != 0 ||
                          may_take(L, holder, number, lua_gettop(L), pristine);
    if (!is_saved) refuse_other_type(text_at(L, name));
  });
  for_each_registry_entry(L, push_note(L, "registry"), traits, [&](int key, int value, int pristine) {
    if (lua_rawequal(L, value, pristine) == 0 && !may_stand_for(L, value, pristine))
      refuse_other_type(lua_pushfstring(L, "(registry).%s", lua_tostring(L, key)));
  });

  refuse_plays_anchors(L, references_);
}

}  // namespace moonstate::detail
