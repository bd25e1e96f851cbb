#include <algorithm>
#include <cmath>

#include "script/library/traversal.hpp"
#include "vm/heap.hpp"
#include "vm/layout/table_slots.hpp"
#include "vm/vm.hpp"

namespace moonstate::detail {
namespace {

/// Exact, though a float cannot hold every integer. A float key never equals an integer.
bool integer_is_below(std::int64_t integer, double number) {
  if (std::abs(number) >= 0x1p63) return number > 0;
  return integer <= static_cast<std::int64_t>(std::floor(number));
}

bool number_is_before(Raw a, Raw b) {
  const auto whole = [](Raw raw) { return static_cast<std::int64_t>(raw.bits); };
  const auto real = [](Raw raw) { return std::bit_cast<double>(raw.bits); };
  if (a.type == b.type) return a.type == Raw::integer ? whole(a) < whole(b) : real(a) < real(b);
  return a.type == Raw::integer ? integer_is_below(whole(a), real(b)) : !integer_is_below(whole(b), real(a));
}

}  // namespace

KeyOrder::Key KeyOrder::key_for(Raw raw) {
  if (raw.is_string()) {
    const std::string_view text = inspector_.text(raw).substr(0, 8);
    std::uint64_t start = 0;
    int shift = 64;
    for (const char byte : text) start |= std::uint64_t{static_cast<unsigned char>(byte)} << (shift -= 8);
    return {raw, Group::string, start};
  }
  if (raw.type == Raw::integer || raw.type == Raw::number) return {raw, Group::number, 0};
  if (raw.type == Raw::truth || raw.type == Raw::falsehood) return {raw, Group::boolean, raw.type};
  if (const void* block = inspector_.block(raw)) return {raw, Group::object, inspector_.stamp_of(block)};
  const auto named = function_ranks_.find(raw.address());
  return {raw, Group::light, named != function_ranks_.end() ? named->second : raw.bits};
}

bool KeyOrder::is_before(const Key& a, const Key& b) {
  if (a.group != b.group) return a.group < b.group;
  if (a.rank != b.rank) return a.rank < b.rank;
  if (a.group == Group::number) return number_is_before(a.raw, b.raw);
  return a.group == Group::string && inspector_.text(a.raw) < inspector_.text(b.raw);
}

void KeyOrder::read(lua_State* L, int table) {
  inspector_.move_to(L);
  guarded(L, [&] {
    inspector_.read(inspector_.at(table), items_, fields_);
    keys_.reserve(fields_.size() + 1);
  });
  Stamps& stamps = Vm::of(L).stamps();
  const auto has_stamp = [&](const RawField& field) { return inspector_.block(field.key) != nullptr; };
  if (stamps.are_aside() && std::ranges::any_of(fields_, has_stamp)) stamps.catch_up(L);
}

std::size_t KeyOrder::count(lua_State* L, int table) {
  read(L, table);
  return items_.size() + fields_.size();
}

lua_Integer KeyOrder::store_sorted(lua_State* L, int table, int also, int into, lua_Integer first) {
  read(L, table);
  keys_.clear();
  for (const RawField& field : fields_) keys_.push_back(key_for(field.key));
  if (also != 0) keys_.push_back(key_for(inspector_.at(also)));
  std::sort(keys_.begin(), keys_.end(), [this](const Key& a, const Key& b) { return is_before(a, b); });
  std::uint64_t items = items_.size();
  // A key that was cleared still joins the run of 1..n that it was in.
  const auto is_next_item = [&](const Key& key) {
    return key.raw.type == Raw::integer && key.raw.bits == items + 1;
  };
  if (also != 0) std::erase_if(keys_, [&](const Key& key) { return is_next_item(key) && ++items != 0; });
  lua_Integer at = first;
  for (std::uint64_t item = 1; item <= items; ++item) {
    lua_pushinteger(L, static_cast<lua_Integer>(item));
    lua_rawseti(L, into, at++);
  }
  for (const Key& key : keys_) {
    inspector_.push(key.raw);
    lua_rawseti(L, into, at++);
  }
  return at - first;
}

KeyWatch::Notes* KeyOrder::find_notes(lua_State* L, int table) {
  if (!inspector_.knows_layout()) return nullptr;
  inspector_.move_to(L);
  const Raw watched = inspector_.at(table);
  return guarded(L, [&] { return watch_.find(watched, inspector_.stamp_of(watched.address())); });
}

KeyWatch::Notes* KeyOrder::watch(lua_State* L, int table) {
  constexpr std::size_t least_worth_watching = 64;
  const auto may_be_metamethod = [&](const RawField& field) {
    return field.key.is_string() && inspector_.text(field.key).starts_with("__");
  };
  if (!inspector_.knows_layout() || items_.size() + fields_.size() < least_worth_watching ||
      std::ranges::any_of(fields_, may_be_metamethod))
    return nullptr;
  Vm::of(L).stamps().catch_up(L);
  const Raw watched = inspector_.at(table);
  return guarded(L, [&] { return &watch_.watch(watched, inspector_.stamp_of(watched.address())); });
}

Raw KeyOrder::first_by_scan(lua_State* L, int table) {
  read(L, table);
  if (fields_.empty()) return {};
  Key least = key_for(fields_.front().key);
  for (const RawField& field : fields_) {
    if (const Key key = key_for(field.key); is_before(key, least)) least = key;
  }
  constexpr int scans_per_sort = 8;
  if (KeyWatch::Notes* notes = watch(L, table); notes != nullptr && ++notes->scans >= scans_per_sort)
    guarded(L, [&] { notes->slots = sorted_slots(inspector_.at(table)); });
  return least.raw;
}

std::vector<std::size_t> KeyOrder::sorted_slots(Raw table) {
  std::vector<std::pair<Key, std::size_t>> keyed;
  for (std::size_t slot = 0, count = slot_count(table); slot < count; ++slot) {
    if (const Raw key = key_in_slot(table, slot); key.type != Raw::nil)
      keyed.emplace_back(key_for(key), slot);
  }
  std::ranges::sort(keyed, [this](const auto& a, const auto& b) { return is_before(b.first, a.first); });
  std::vector<std::size_t> slots;
  slots.reserve(keyed.size());
  for (const auto& entry : keyed) slots.push_back(entry.second);
  return slots;
}

void KeyOrder::push_first(lua_State* L, int table) {
  const bool has_items = lua_rawgeti(L, table, 1) != LUA_TNIL;
  lua_pop(L, 1);
  if (has_items) return lua_pushinteger(L, 1);
  for (KeyWatch::Notes* notes = find_notes(L, table); notes != nullptr && !notes->slots.empty();
       notes->slots.pop_back()) {
    if (const Raw key = key_in_slot(inspector_.at(table), notes->slots.back()); key.type != Raw::nil)
      return inspector_.push(key);
  }
  inspector_.push(first_by_scan(L, table));
}

bool KeyOrder::has_all_keys(lua_State* L, int table, int cursor, int places) {
  Stamps& stamps = Vm::of(L).stamps();
  stamps.catch_up(L);
  const std::uint64_t stamp = stamps.of(lua_topointer(L, cursor));
  if (const KeyWatch::Notes* notes = find_notes(L, table); notes != nullptr && notes->cursor == stamp)
    return true;
  bool has_all = true;
  for_each_entry(L, table, [&] {
    lua_pushvalue(L, -2);
    has_all = has_all && lua_rawget(L, places) != LUA_TNIL;
  });
  if (!has_all) return false;
  read(L, table);
  if (KeyWatch::Notes* notes = watch(L, table)) notes->cursor = stamp;
  return true;
}

}  // namespace moonstate::detail
