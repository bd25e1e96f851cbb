#include "script/library/key_watch.hpp"

#include <algorithm>

#include "vm/layout/table_slots.hpp"

namespace moonstate::detail {

KeyWatch::Notes* KeyWatch::find(Raw table, std::uint64_t stamp) {
  const auto found = watched_.find(table.bits);
  if (found == watched_.end()) return nullptr;
  Watched& watched = found->second;
  bool is_intact =
      watched.stamp == stamp && has_no_new_keys(table) && watched.slot_count == slot_count(table);
  if (is_intact && has_raw_host_) {
    auto now = integer_keys_of(table);
    is_intact = std::ranges::includes(watched.integer_keys, now);
    watched.integer_keys = std::move(now);
  }
  if (is_intact) return &watched.notes;
  watched_.erase(found);
  return nullptr;
}

KeyWatch::Notes& KeyWatch::watch(Raw table, std::uint64_t stamp) {
  if (Notes* known = find(table, stamp)) return *known;
  constexpr std::size_t most_tables = 256;
  if (watched_.size() >= most_tables) forget_all();
  Watched watched{.stamp = stamp, .slot_count = slot_count(table)};
  if (has_raw_host_) watched.integer_keys = integer_keys_of(table);
  watch_for_new_keys(table);
  return (watched_[table.bits] = std::move(watched)).notes;
}

}  // namespace moonstate::detail
