#include "vm/layout/inspector.hpp"

#include <algorithm>

#include "vm/layout/self_test.hpp"
#include "vm/layout/structs.hpp"

namespace moonstate::detail {
namespace {

using lua54::array_size;
using lua54::is_nil_tag;

std::size_t leading_items(const lua54::Table& table) {
  const std::size_t size = array_size(table);
  std::size_t count = 0;
  while (count < size && !is_nil_tag(table.array[count].tag)) ++count;
  return count;
}

/// A sequence may carry on in the hash part.
void move_items_out(std::vector<Raw>& items, std::vector<RawField>& fields) {
  const auto follows = [&](const RawField& field) {
    return field.key.type == Raw::integer && field.key.bits == items.size() + 1;
  };
  if (std::ranges::none_of(fields, follows)) return;
  const auto integers = std::partition(fields.begin(), fields.end(),
                                       [](const RawField& field) { return field.key.type != Raw::integer; });
  std::sort(integers, fields.end(),
            [](const RawField& a, const RawField& b) { return a.key.bits < b.key.bits; });
  const auto first = std::find_if(integers, fields.end(), follows);
  auto end = first;
  for (; end != fields.end() && follows(*end); ++end) items.push_back(end->value);
  fields.erase(first, end);
}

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

const void* block_of(Raw object, bool direct) {
  if (object.type == Raw::thread) return static_cast<const std::byte*>(object.address()) - LUA_EXTRASPACE;
  const bool stamped = object.is_collectable() && !object.is_string();
  return stamped && (direct || object.type != Raw::userdata) ? object.address() : nullptr;
}

Raw raw_in(const lua54::TaggedValue& value) {
  return {value.bits, is_nil_tag(value.tag) ? Raw::nil : static_cast<Raw::Type>(value.tag)};
}

void push_direct(lua_State* L, Raw value) {
  lua_pushnil(L);
  lua54::TaggedValue& slot = *lua54::slot_at(L, -1);
  slot.bits = value.bits;
  slot.tag = value.type;
}

}  // namespace

Inspector::Inspector(lua_State* L) : L_(L), direct_(layout_is_known()), seen_(L) {}

void Inspector::move_to(lua_State* L) {
  L_ = L;
  if (direct_) return;
  seen_.push(L);
  clear_table(L, -1);
  lua_pop(L, 1);
}

Raw Inspector::at(int index) {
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

void Inspector::push(Raw value) {
  if (direct_) return push_direct(L_, value);
  if (value.type == Raw::integer) return lua_pushinteger(L_, static_cast<lua_Integer>(value.bits));
  if (value.type == Raw::number) return lua_pushnumber(L_, std::bit_cast<double>(value.bits));
  if (value.type == Raw::truth || value.type == Raw::falsehood)
    return lua_pushboolean(L_, value.type == Raw::truth ? 1 : 0);
  if (value.type == Raw::light_userdata) return lua_pushlightuserdata(L_, const_cast<void*>(value.address()));
  seen_.push(L_);
  lua_rawgetp(L_, -1, value.type == Raw::nil ? nullptr : value.address());
  lua_remove(L_, -2);
}

std::string_view Inspector::text(Raw string) {
  if (direct_) return lua54::text_of(lua54::object_in<lua54::String>(string.bits));
  push(string);
  const std::string_view text = text_at(L_, -1);
  lua_pop(L_, 1);
  return text;
}

Raw Inspector::metatable(Raw table) {
  if (direct_) {
    const lua54::Table* metatable = lua54::object_in<lua54::Table>(table.bits)->metatable;
    return {reinterpret_cast<std::uintptr_t>(metatable), metatable == nullptr ? Raw::nil : Raw::table};
  }
  push(table);
  if (lua_getmetatable(L_, -1) == 0) lua_pushnil(L_);
  const Raw metatable = at(-1);
  lua_pop(L_, 2);
  return metatable;
}

void Inspector::read(Raw table, std::vector<Raw>& items, std::vector<RawField>& fields) {
  items.clear();
  fields.clear();
  if (!direct_) return read_through_api(table, items, fields);
  const lua54::Table& source = *lua54::object_in<lua54::Table>(table.bits);
  const std::size_t count = leading_items(source);
  items.resize(count);
  for (std::size_t i = 0; i < count; ++i)
    items[i] = {source.array[i].bits, static_cast<Raw::Type>(source.array[i].tag)};
  for (std::size_t i = count + 1, size = array_size(source); i < size; ++i) {
    if (!is_nil_tag(source.array[i].tag)) fields.push_back({{i + 1, Raw::integer}, raw_in(source.array[i])});
  }
  bool any_integer = false;
  for (const lua54::Entry *entry = source.entries, *end = entry + (std::size_t{1} << source.entries_log2);
       entry != end; ++entry) {
    if (is_nil_tag(entry->value_tag)) continue;
    RawField& field = fields.emplace_back();
    field.key = {entry->key_bits, static_cast<Raw::Type>(entry->key_tag)};
    field.value = {entry->value_bits, static_cast<Raw::Type>(entry->value_tag)};
    any_integer |= entry->key_tag == Raw::integer;
  }
  if (any_integer) move_items_out(items, fields);
}

void Inspector::read_through_api(Raw table, std::vector<Raw>& items, std::vector<RawField>& fields) {
  push(table);
  for_each_entry(L_, -1, [&] {
    const RawField field{at(-2), at(-1)};
    fields.push_back(field);
  });
  lua_pop(L_, 1);
  move_items_out(items, fields);
}

void Inspector::prefetch([[maybe_unused]] Raw object, [[maybe_unused]] bool contents) const {
#ifdef __GNUC__
  if (!direct_ || object.type != Raw::table) return;
  const auto* table = lua54::object_in<const lua54::Table>(object.bits);
  if (!contents) {
    __builtin_prefetch(table);
    __builtin_prefetch(&table->metatable);
    return;
  }
  constexpr std::size_t cache_line = 64;
  const std::size_t size = std::min(sizeof(lua54::Entry) << table->entries_log2, 4 * cache_line);
  for (std::size_t at = 0; at <= size; at += cache_line)
    __builtin_prefetch(reinterpret_cast<const char*>(table->entries) + at);
  __builtin_prefetch(table->array);
#endif
}

const void* Inspector::block(Raw object) const { return block_of(object, direct_); }

const void* block_at(lua_State* L, int index) {
  if (layout_is_known()) return block_of(raw_in(*lua54::slot_at(L, index)), true);
  return block_of({reinterpret_cast<std::uintptr_t>(lua_topointer(L, index)), object_type(L, index)}, false);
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

void for_each_finalizable(lua_State* L, void (*visit)(lua_State*, void*), void* context) {
  const lua54::Global& global = *lua54::thread_of(L)->global;
  for (const lua54::Object* object : {global.finalizable, global.being_finalized}) {
    for (; object != nullptr; object = object->next) {
      if (object->tag != LUA_TUSERDATA) continue;
      push_direct(L, {reinterpret_cast<std::uintptr_t>(object), Raw::userdata});
      visit(L, context);
    }
  }
}

}  // namespace moonstate::detail
