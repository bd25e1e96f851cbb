#pragma once

#include "upgrade/old_boot.hpp"

namespace moonstate::detail {

/// Tells which tables in a saved table are those that boot made there. A load follows this rule; a save tries
/// it and writes a note wherever it would be wrong, so the common case costs nothing in the file.
class OwnedTables {
 public:
  struct Pair {
    std::size_t slot;
    NodeId saved;
    NodeId boot;
  };

  OwnedTables(const Graph& saved, const OldBoot& baseline)
      : saved_(saved), baseline_(baseline), boot_(baseline.graph()) {}

  /// Valid until the next call.
  const std::vector<Pair>& children(NodeId saved, NodeId boot);

  struct KeyComparison {
    /// The string keys and the `$meta` that only the boot table has.
    std::vector<Datum> cleared;
    bool has_new_keys = false;
  };
  const KeyComparison& compare_keys_of(NodeId saved, NodeId boot);

 private:
  std::optional<std::size_t> find_item(NodeId saved, NodeId boot, std::size_t slot);
  bool is_plain_table(Datum value) const;

  const Graph& saved_;
  const OldBoot& baseline_;
  const Graph& boot_;
  std::vector<Pair> pairs_;
  std::optional<std::unordered_map<std::uint64_t, std::size_t>> by_identity_;
  std::unordered_map<std::uint64_t, KeyComparison> comparisons_;
};

}  // namespace moonstate::detail
