#include "vm/layout/inspector.hpp"

#include <algorithm>

#include "vm/layout/self_test.hpp"
#include "vm/layout/structs.hpp"
#include "vm/vm.hpp"

namespace moonstate::detail {
namespace {

using lua54::array_size;
using lua54::is_nil_tag;

Raw::Type object_type(lua_State* L, int index) {
  switch (lua_type(L, index)) {
    case LUA_TSTRING: return Raw::long_string;
    case LUA_TTABLE: return Raw::table;
    case LUA_TUSERDATA: return Raw::userdata;
    case LUA_TLIGHTUSERDATA: return Raw::light_userdata;
    case LUA_TTHREAD: return Raw::thread;
    default: break;
  }
  if (lua_iscfunction(L, index) == 0) return Raw::lua_function;
  if (lua_getupvalue(L, index, 1) == nullptr) return Raw::light_function;
  lua_pop(L, 1);
  return Raw::c_closure;
}

Raw raw_in(const lua54::TaggedValue& value) { return Raw::of_tagged(value.bits, value.tag); }

}  // namespace

void push_raw(lua_State* L, Raw value) {
  lua_pushnil(L);
  lua54::TaggedValue& slot = *lua54::slot_at(L, -1);
  slot.bits = value.bits;
  slot.tag = value.type;
}

Inspector::Inspector(lua_State* L) : L_(L), direct_(layout_is_known()), seen_(L) {
  Vm* vm = Vm::find(L);
  if (vm != nullptr && vm->stamps().are_aside()) stamps_ = &vm->stamps();
}

void Inspector::move_to(lua_State* L) {
  L_ = L;
  if (direct_) return;
  seen_.push(L);
  clear_table(L, -1);
  lua_pop(L, 1);
}

Raw Inspector::at(int index) const {
  index = lua_absindex(L_, index);
  if (direct_) return raw_in(*lua54::slot_at(L_, index));
  switch (lua_type(L_, index)) {
    case LUA_TNIL: return {};
    case LUA_TBOOLEAN: return {0, lua_toboolean(L_, index) != 0 ? Raw::truth : Raw::falsehood};
    case LUA_TNUMBER:
      if (lua_isinteger(L_, index) != 0)
        return {static_cast<std::uint64_t>(lua_tointeger(L_, index)), Raw::integer};
      return {std::bit_cast<std::uint64_t>(static_cast<double>(lua_tonumber(L_, index))), Raw::number};
    default: break;
  }
  const Raw object{reinterpret_cast<std::uintptr_t>(lua_topointer(L_, index)), object_type(L_, index)};
  if (object.type == Raw::light_userdata) return object;
  seen_.push(L_);
  lua_pushvalue(L_, index);
  lua_rawsetp(L_, -2, object.address());
  lua_pop(L_, 1);
  return object;
}

void Inspector::push(Raw value) const {
  if (direct_) return push_raw(L_, value);
  if (value.type == Raw::integer) return lua_pushinteger(L_, static_cast<lua_Integer>(value.bits));
  if (value.type == Raw::number) return lua_pushnumber(L_, std::bit_cast<double>(value.bits));
  if (value.type == Raw::truth || value.type == Raw::falsehood)
    return lua_pushboolean(L_, value.type == Raw::truth ? 1 : 0);
  if (value.type == Raw::light_userdata) return lua_pushlightuserdata(L_, const_cast<void*>(value.address()));
  seen_.push(L_);
  lua_rawgetp(L_, -1, value.type == Raw::nil ? nullptr : value.address());
  lua_remove(L_, -2);
}

std::string_view Inspector::bytes_of(Raw userdata) const {
  if (direct_) return HeapView::bytes_of(userdata);
  push(userdata);
  const std::string_view bytes(static_cast<const char*>(lua_touserdata(L_, -1)), lua_rawlen(L_, -1));
  lua_pop(L_, 1);
  return bytes;
}

std::string_view Inspector::text(Raw string) const {
  if (direct_) return HeapView::text(string);
  push(string);
  const std::string_view text = text_at(L_, -1);
  lua_pop(L_, 1);
  return text;
}

Raw Inspector::metatable(Raw table) const {
  if (direct_) return HeapView::metatable(table);
  push(table);
  if (lua_getmetatable(L_, -1) == 0) lua_pushnil(L_);
  const Raw metatable = at(-1);
  lua_pop(L_, 2);
  return metatable;
}

bool Inspector::read(Raw table, std::vector<Raw>& items, std::vector<RawField>& fields) const {
  if (direct_) return HeapView::read(table, items, fields);
  items.clear();
  fields.clear();
  push(table);
  for_each_entry(L_, -1, [&] {
    const RawField field{at(-2), at(-1)};
    fields.push_back(field);
  });
  lua_pop(L_, 1);
  move_items_out(items, fields);
  return false;
}

lua_Integer sequence_length(lua_State* L, int index) {
  lua_Integer count = 0;
  lua_Integer highest = 0;
  bool other = false;
  const auto note = [&](bool is_integer, lua_Integer key) {
    other = other || !is_integer || key < 1;
    highest = std::max(highest, key);
    ++count;
  };
  if (layout_is_known()) {
    const lua54::Table& table = *lua54::object_in<lua54::Table>(lua54::slot_at(L, index)->bits);
    for (std::size_t i = 0; i < std::size_t{1} << table.entries_log2 && !other; ++i) {
      const lua54::Entry& entry = table.entries[i];
      if (!is_nil_tag(entry.value_tag))
        note(entry.key_tag == Raw::integer, static_cast<lua_Integer>(entry.key_bits));
    }
    for (std::size_t i = 0, size = other ? 0 : array_size(table); i < size; ++i) {
      if (!is_nil_tag(table.array[i].tag)) note(true, static_cast<lua_Integer>(i) + 1);
    }
  } else {
    for_each_entry(L, index, [&] { note(lua_isinteger(L, -2) != 0, lua_tointeger(L, -2)); });
  }
  return other || highest != count ? -1 : count;
}

}  // namespace moonstate::detail
