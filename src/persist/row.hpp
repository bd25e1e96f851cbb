#pragma once

#include "persist/baseline.hpp"
#include "snapshot/content.hpp"

namespace moonstate::detail {

/// The members of one table that only their place or their contents tell apart: its items, or else its
/// entries whose keys are objects. A closure counts as a record of its own upvalues.
class Row {
 public:
  Row(const Baseline& baseline, NodeId table, bool of_entries);

  Datum write_step(Graph& out, std::size_t slot, bool is_key);
  /// The slot that a step means here. `is_unsure` is set if the member may be there but cannot be told.
  std::optional<std::size_t> find(const Graph& from, Datum step, bool& is_unsure);

 private:
  /// A member for each hash that only one has, and `several` for the rest.
  using Index = std::unordered_map<std::uint64_t, std::size_t>;
  static constexpr std::size_t several = ~std::size_t{0};

  template <typename HashOf>
  const Index& index(const std::string& kind, HashOf hash_of);
  const Index& by_fields(const std::string& keys);
  Datum field(Datum record, std::string_view key) const;
  std::string scalar_keys(Datum record) const;
  std::uint64_t hash_of_fields(std::size_t place, std::string_view keys) const;
  std::uint64_t hash_of_others(std::size_t place) const;
  std::uint64_t content(std::size_t place);
  template <typename Visit>
  void for_each_part(Visit visit) const;
  const std::optional<std::string>& all_keys();
  std::uint64_t hash_of_all(const std::string& keys);
  Datum member(std::size_t place) const { return graph_.slots(table_)[first_ + place]; }

  const Baseline& baseline_;
  const Graph& graph_;
  NodeId table_;
  bool of_entries_;
  FunctionParts parts_;
  std::size_t first_ = 0;
  std::size_t size_ = 0;
  std::vector<std::uint64_t> contents_;
  std::uint64_t sum_ = 0;
  std::map<std::string, Index> indexes_;
  bool has_sought_keys_ = false;
  std::optional<std::string> all_keys_;
  std::map<std::string, std::uint64_t> hashes_of_all_;
};

}  // namespace moonstate::detail
