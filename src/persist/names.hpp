#pragma once

#include "persist/baseline.hpp"

// The name of a boot object is a path that can be walked in another boot's graph; docs/format.md defines it.
// A cell and the table in it have one name.
namespace moonstate::detail {

/// The members of one table that only their place or their contents tell apart: its items, or else its
/// entries whose keys are objects.
class Row {
 public:
  Row(const Graph& graph, NodeId table, bool of_entries);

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
  std::uint64_t hash_of_fields(std::size_t member, std::string_view keys) const;
  std::uint64_t hash_of_others(std::size_t member) const;
  std::uint64_t content(std::size_t member);
  Datum member(std::size_t place) const { return graph_.slots(table_)[first_ + place]; }

  const Graph& graph_;
  NodeId table_;
  bool of_entries_;
  std::size_t first_ = 0;
  std::size_t size_ = 0;
  std::vector<std::uint64_t> contents_;
  std::uint64_t sum_ = 0;
  std::map<std::string, Index> indexes_;
};

/// Writes or reads names in one document.
class Names {
 public:
  explicit Names(const Baseline& baseline) : baseline_(baseline), graph_(baseline.graph()) {}

  Datum write(Graph& out, NodeId id);
  /// For people.
  std::string label(NodeId id) const;
  /// Whether a patch could leave the name without a sure meaning.
  bool has_row_step(NodeId id) const;

  struct Found {
    NodeId node = no_node;
    bool is_unsure = false;
  };
  Found find(const Graph& from, Datum name);
  /// The same, but for a cell it gives the object in it.
  Found find_value(const Graph& from, Datum name) { return through_cell(find(from, name)); }

 private:
  Datum write_step(Graph& out, NodeId id);
  Found follow(Found at, const Graph& from, Datum step);
  Found through_cell(Found at) const;
  Row& row(NodeId table, bool of_entries);

  const Baseline& baseline_;
  const Graph& graph_;
  std::map<std::pair<NodeId, bool>, Row> rows_;
  std::unordered_map<NodeId, Datum> links_;
  std::unordered_map<NodeId, Found> found_;
};

}  // namespace moonstate::detail
