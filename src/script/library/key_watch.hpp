#pragma once

#include <unordered_map>
#include <vector>

#include "vm/raw.hpp"

namespace moonstate::detail {

/// Knows which large tables have gained no key since they were last read whole, so that what was learned then
/// need not be learned again. It only saves time: no result may depend on it. It needs the layout, and never
/// raises.
class KeyWatch {
 public:
  /// What holds for as long as the table only loses keys.
  struct Notes {
    int scans = 0;
    /// Its slots, that of the first key last; none until sorting them pays.
    std::vector<std::size_t> slots;
    /// The stamp of a cursor that has all of its keys.
    std::uint64_t cursor = 0;
  };

  /// `lua_rawseti` adds a key and leaves no sign, so where a host may call it, integer keys are read each
  /// time.
  explicit KeyWatch(bool has_raw_host) : has_raw_host_(has_raw_host) {}

  /// Null unless the table is watched and has gained no key.
  Notes* find(Raw table, std::uint64_t stamp);
  /// The table must have no key that starts with `__`.
  Notes& watch(Raw table, std::uint64_t stamp);
  void forget_all() {
    if (!watched_.empty()) watched_ = {};
  }

 private:
  struct Watched {
    Notes notes;
    std::uint64_t stamp = 0;
    std::size_t slot_count = 0;
    /// With their slots, ascending.
    std::vector<std::pair<std::size_t, std::uint64_t>> integer_keys;
  };

  bool has_raw_host_;
  /// By their addresses.
  std::unordered_map<std::uint64_t, Watched> watched_;
};

}  // namespace moonstate::detail
