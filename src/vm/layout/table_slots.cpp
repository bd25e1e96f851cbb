#include "vm/layout/table_slots.hpp"

#include <utility>

#include "vm/layout/structs.hpp"

namespace moonstate::detail {

std::size_t slot_count(Raw table) {
  const lua54::Table& source = *lua54::object_in<lua54::Table>(table.bits);
  return lua54::array_size(source) + (std::size_t{1} << source.entries_log2);
}

Raw key_in_slot(Raw table, std::size_t slot) {
  const lua54::Table& source = *lua54::object_in<lua54::Table>(table.bits);
  const std::size_t items = lua54::array_size(source);
  if (slot < items) return lua54::is_nil_tag(source.array[slot].tag) ? Raw() : Raw{slot + 1, Raw::integer};
  const lua54::Entry& entry = source.entries[slot - items];
  return lua54::is_nil_tag(entry.value_tag) ? Raw()
                                            : Raw{entry.key_bits, static_cast<Raw::Type>(entry.key_tag)};
}

std::vector<std::pair<std::size_t, std::uint64_t>> integer_keys_of(Raw table) {
  std::vector<std::pair<std::size_t, std::uint64_t>> keys;
  for (std::size_t slot = 0, count = slot_count(table); slot < count; ++slot) {
    if (const Raw key = key_in_slot(table, slot); key.type == Raw::integer) keys.emplace_back(slot, key.bits);
  }
  return keys;
}

bool call_with_items(lua_State* L, int function, int list, int a, int b) {
  lua54::Thread& thread = *lua54::thread_of(L);
  const lua54::TaggedValue* items = lua54::object_in<lua54::Table>(lua54::slot_at(L, list)->bits)->array;
  for (const auto* value : {&std::as_const(*lua54::slot_at(L, function)), items + a - 1, items + b - 1}) {
    thread.top->bits = value->bits;
    (thread.top++)->tag = lua54::is_nil_tag(value->tag) ? std::uint8_t{Raw::nil} : value->tag;
  }
  lua_call(L, 2, 1);
  const std::uint8_t result = (--thread.top)->tag;
  return !lua54::is_nil_tag(result) && result != Raw::falsehood;
}

void watch_for_new_keys(Raw table) {
  lua54::object_in<lua54::Table>(table.bits)->flags |= lua54::absent_metamethods;
}

bool has_no_new_keys(Raw table) {
  return (lua54::object_in<lua54::Table>(table.bits)->flags & lua54::absent_metamethods) ==
         lua54::absent_metamethods;
}

}  // namespace moonstate::detail
