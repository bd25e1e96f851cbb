#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <vector>

namespace moonstate::detail {

/// How Lua has stored a table's integer keys. Where there are holes among them, this decides `#`; and it
/// decides how they will be stored next, so a list needs it before it has any hole.
struct TableLayout {
  struct Entry {
    /// It stays after its value has been cleared.
    std::optional<std::int64_t> key;
    /// The distance to the next entry with the same hash; 0 for none.
    std::int32_t next = 0;

    friend bool operator==(const Entry&, const Entry&) = default;
  };

  std::uint32_t array_size = 0;
  /// Where `#` starts to look: the array's size, or what the last look found.
  std::uint32_t limit = 0;
  /// The hash part of a table that has only had integer keys there. Lua places any other key by an address or
  /// a seed, so no two runs would agree on it.
  std::vector<Entry> entries = {};
  /// Lua looks for a free entry below this.
  std::uint32_t last_free = 0;

  /// What a load gives a table for which the save has no layout. Most lists with named fields have grown by
  /// appending, which doubles the array.
  static TableLayout usual(std::size_t items, bool has_other_keys, bool has_holes) {
    const auto size =
        static_cast<std::uint32_t>(has_other_keys && !has_holes && items != 0 ? std::bit_ceil(items) : items);
    return {size, size};
  }

  friend bool operator==(const TableLayout&, const TableLayout&) = default;
};

}  // namespace moonstate::detail
