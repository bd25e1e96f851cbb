#include "vm/layout/table_template.hpp"

#include <algorithm>
#include <cstring>

#include "vm/layout/structs.hpp"

namespace moonstate::detail {

TableTemplate::TableTemplate(lua_State* L, const std::vector<Raw>& keys) {
  const lua54::Table& model = *lua54::object_in<lua54::Table>(lua54::slot_at(L, -1)->bits);
  const lua54::Entry* first = model.entries;
  const lua54::Entry* end = first + (std::size_t{1} << model.entries_log2);
  for (const Raw key : keys) {
    const auto* entry = std::find_if(first, end, [&](const lua54::Entry& each) {
      return each.key_tag == Raw::short_string && each.key_bits == key.bits;
    });
    if (entry == end) return;
    places_.push_back(static_cast<std::uint32_t>(entry - first));
  }
  const auto is_used = [](const lua54::Entry& entry) { return entry.key_tag != Raw::nil; };
  if (model.last_free < first || model.last_free > end ||
      std::count_if(first, end, is_used) != std::ssize(keys))
    return;
  last_free_ = model.last_free - first;
  entries_.assign(reinterpret_cast<const std::byte*>(first), reinterpret_cast<const std::byte*>(end));
}

bool TableTemplate::fill(lua_State* L, int index) const {
  lua54::Table& table = *lua54::object_in<lua54::Table>(lua54::slot_at(L, index)->bits);
  const std::size_t count = std::size_t{1} << table.entries_log2;
  // A black table would need a barrier; an emergency collection may have left it so.
  if (count * sizeof(lua54::Entry) != entries_.size() || table.last_free != table.entries + count ||
      (table.marks & lua54::black_mark) != 0)
    return false;
  std::memcpy(table.entries, entries_.data(), entries_.size());
  table.last_free = table.entries + last_free_;
  table.flags &= static_cast<std::uint8_t>(~lua54::absent_metamethods);
  const int values = static_cast<int>(places_.size());
  const lua54::TaggedValue* value = lua54::slot_at(L, -values);
  for (const std::uint32_t place : places_) {
    table.entries[place].value_bits = value->bits;
    table.entries[place].value_tag = value->tag;
    ++value;
  }
  lua_pop(L, values);
  return true;
}

void store_numbers(lua_State* L, int index, std::size_t first, std::span<const Raw> numbers) {
  lua54::TaggedValue* item = lua54::object_in<lua54::Table>(lua54::slot_at(L, index)->bits)->array + first;
  for (const Raw number : numbers) {
    item->bits = number.bits;
    (item++)->tag = number.type;
  }
}

}  // namespace moonstate::detail
