#include "vm/layout/reshape.hpp"

#include <algorithm>
#include <utility>

#include "vm/layout/structs.hpp"
#include "vm/protect.hpp"
#include "vm/raw.hpp"

namespace moonstate::detail {
namespace {

lua54::Table& table_at(lua_State* L, int index) {
  return *lua54::object_in<lua54::Table>(lua54::slot_at(L, index)->bits);
}

bool is_in_array(lua_State* L, int key, std::uint32_t array_size) {
  return lua_isinteger(L, key) != 0 && static_cast<lua_Unsigned>(lua_tointeger(L, key)) - 1 < array_size;
}

std::uint32_t usual_array_size(lua_State* L, int table) {
  std::size_t positive_keys = 0;
  bool has_other_keys = false;
  for_each_entry(L, table, [&] {
    has_other_keys = has_other_keys || lua_isinteger(L, -2) == 0;
    positive_keys += lua_isinteger(L, -2) != 0 && lua_tointeger(L, -2) > 0 ? 1U : 0U;
  });
  std::size_t items = 0;
  for (; lua_rawgeti(L, table, static_cast<lua_Integer>(items) + 1) != LUA_TNIL; lua_pop(L, 1)) ++items;
  lua_pop(L, 1);
  return TableLayout::usual(items, has_other_keys, positive_keys != items).array_size;
}

/// Whether every chain stays among the entries that have keys, and ends. `is_linked` has a zero for each.
bool has_sound_chains(const TableLayout& layout, char* is_linked) {
  const auto count = std::ssize(layout.entries);
  const auto entry = [&](std::ptrdiff_t at) -> const auto& {
    return layout.entries[static_cast<std::size_t>(at)];
  };
  for (std::ptrdiff_t at = 0; at < count; ++at) {
    const std::ptrdiff_t next = at + entry(at).next;
    if (next == at) continue;
    if (next < 0 || next >= count || !entry(at).key || !entry(next).key || is_linked[next]++ != 0)
      return false;
  }
  std::ptrdiff_t in_chains = 0;
  for (std::ptrdiff_t head = 0; head < count; ++head) {
    if (is_linked[head] != 0) continue;
    ++in_chains;
    for (std::ptrdiff_t at = head; entry(at).next != 0; at += entry(at).next) ++in_chains;
  }
  return in_chains == count;
}

/// Pushes a copy of the table with just the layout's entries. Returns false, with nothing pushed, unless
/// those hold each of its `hashed` keys once, where Lua looks for it.
bool push_exact_copy(lua_State* L, int table, const TableLayout& layout, std::size_t hashed) {
  const std::size_t count = layout.entries.size();
  if (!std::has_single_bit(count) || layout.last_free > count) return false;
  auto* is_linked = static_cast<char*>(lua_newuserdatauv(L, count, 0));
  std::fill_n(is_linked, count, 0);
  bool fits = has_sound_chains(layout, is_linked);
  lua_pop(L, 1);
  if (!fits) return false;
  lua_createtable(L, static_cast<int>(layout.array_size), static_cast<int>(count));
  lua54::Table& copy = table_at(L, -1);
  copy.last_free = copy.entries + layout.last_free;
  std::size_t filled = 0;
  for (std::size_t at = 0; at < count; ++at) {
    const auto& [key, next] = layout.entries[at];
    if (!key) continue;
    lua54::Entry& entry = copy.entries[at];
    entry.key_tag = Raw::integer;
    entry.key_bits = static_cast<std::uint64_t>(*key);
    entry.next = next;
    if (entry.key_bits - 1 >= layout.array_size && lua_rawgeti(L, table, *key) != LUA_TNIL) {
      entry.value_bits = lua54::slot_at(L, -1)->bits;
      entry.value_tag = lua54::slot_at(L, -1)->tag;
      ++filled;
    }
    lua_settop(L, table + 1);
  }
  fits = filled == hashed;
  for_each_entry(L, table, [&] {
    if (is_in_array(L, -2, layout.array_size)) return lua_rawseti(L, table + 1, lua_tointeger(L, -2));
    fits = fits && lua_isinteger(L, -2) != 0 && lua_rawgeti(L, table + 1, lua_tointeger(L, -2)) != LUA_TNIL;
  });
  if (!fits) lua_pop(L, 1);
  return fits;
}

/// The table refers to the same values afterwards, so the collector need not hear of it.
void swap_parts(lua54::Table& table, lua54::Table& other) {
  for (lua54::Table* each : {&table, &other}) lua54::set_limit(*each, lua54::array_size(*each));
  std::swap(table.array, other.array);
  std::swap(table.array_limit, other.array_limit);
  std::swap(table.entries, other.entries);
  std::swap(table.entries_log2, other.entries_log2);
  std::swap(table.last_free, other.last_free);
  table.flags &= static_cast<std::uint8_t>(~lua54::absent_metamethods);
}

/// Has the collector look at a table again, as Lua does when a script stores something in it.
void tell_collector(lua54::Global& global, lua54::Table& table) {
  enum Age : std::uint8_t { survivor = 1, just_touched = 5, touched_before = 6, age_bits = 7 };
  if ((table.marks & lua54::black_mark) == 0) return;
  const int age = table.marks & age_bits;
  lua54::Object*& to_visit_again = global.gray_lists[1];
  if (age != touched_before)
    table.gray = std::exchange(to_visit_again, reinterpret_cast<lua54::Object*>(&table));
  table.marks = static_cast<std::uint8_t>((table.marks & ~(lua54::black_mark | age_bits)) |
                                          (age > survivor ? just_touched : age));
}

void move_entries(lua_State* L, int table, std::uint32_t array_size, const TableLayout* exact) {
  const lua54::Table& own = table_at(L, table);
  const bool has_array = lua54::array_size(own) == array_size;
  if (has_array && own.last_free == nullptr && exact == nullptr) return;
  const auto has_other_value = [](const lua54::Entry& entry) {
    return entry.key_tag != Raw::integer && !lua54::is_nil_tag(entry.value_tag);
  };
  if (has_array &&
      std::any_of(own.entries, own.entries + (std::size_t{1} << own.entries_log2), has_other_value))
    return;
  std::size_t hashed = 0;
  for_each_entry(L, table, [&] { hashed += is_in_array(L, -2, array_size) ? 0U : 1U; });
  if (exact == nullptr || !push_exact_copy(L, table, *exact, hashed)) {
    lua_createtable(L, static_cast<int>(array_size), static_cast<int>(hashed));
    copy_entries(L, table, table + 1);
  }
  swap_parts(table_at(L, table), table_at(L, -1));
  lua_pop(L, 1);
}

}  // namespace

void reshape_table(lua_State* L, const TableLayout* layout) {
  const int table = lua_gettop(L);
  const std::uint32_t size = layout != nullptr ? layout->array_size : usual_array_size(L, table);
  move_entries(L, table, size, layout != nullptr && !layout->entries.empty() ? layout : nullptr);
  const bool is_hint =
      layout != nullptr && layout->limit < size && layout->limit > size / 2 && std::has_single_bit(size);
  lua54::set_limit(table_at(L, table), is_hint ? layout->limit : size);
}

void swap_entries(lua_State* L) {
  lua54::Table& first = table_at(L, -2);
  lua54::Table& second = table_at(L, -1);
  const std::pair limits(first.array_limit, second.array_limit);
  swap_parts(first, second);
  second.flags &= static_cast<std::uint8_t>(~lua54::absent_metamethods);
  lua54::set_limit(first, limits.second);
  lua54::set_limit(second, limits.first);
  for (lua54::Table* table : {&first, &second}) tell_collector(*lua54::thread_of(L)->global, *table);
}

lua_Unsigned peek_length(lua_State* L) {
  const unsigned limit = table_at(L, -1).array_limit;
  const lua_Unsigned length = lua_rawlen(L, -1);
  lua54::set_limit(table_at(L, -1), limit);
  return length;
}

}  // namespace moonstate::detail
