#pragma once

#include "persist/row.hpp"

// The name of a boot object is a path that can be walked in another boot's graph; docs/format.md defines it.
// A cell and the table in it have one name.
namespace moonstate::detail {

/// Writes or reads names in one document.
class Names {
 public:
  /// A longer name starts with the name of its parent, so that the names of a chain share their steps.
  static constexpr std::uint32_t longest_flat_name = 24;

  explicit Names(const Baseline& baseline) : baseline_(baseline), graph_(baseline.graph()) {}

  const Baseline& baseline() const { return baseline_; }

  Datum write(Graph& out, NodeId id);
  /// The flat name that ends with this edge, which need not be an owner's.
  Datum write_through(Graph& out, Baseline::Edge last);
  /// The objects on the paths that `write` has taken, less those that a step tells by `id` or `name`.
  const std::set<NodeId>& passed() const { return passed_; }
  /// For people.
  std::string label(NodeId id) const;
  /// Whether a patch could leave the name without a sure meaning.
  bool has_row_step(NodeId id) const;

  struct Found {
    NodeId node = no_node;
    bool is_unsure = false;
    /// A hash of the name so far.
    std::uint64_t trail = 0;
  };
  Found find(const Graph& from, Datum name);
  /// The same, but for a cell it gives the object in it.
  Found find_value(const Graph& from, Datum name) { return through_cell(find(from, name)); }
  Found find_cell_or_value(const Graph& from, Datum name, bool is_cell) {
    return is_cell ? find(from, name) : find_value(from, name);
  }
  /// Has a name, and those that start with it, lead to another object or cell, or to none.
  void redirect(const Graph& from, Datum name, bool is_cell, Found to);
  /// Has this one name, which is a list, lead to a node. A later `redirect` undoes it.
  void settle(Datum name, NodeId node) { found_[name.node()] = {node}; }

 private:
  Datum write_step(Graph& out, const Baseline::Edge& edge);
  Datum write_flat(Graph& out, NodeId id, Datum last_step, bool notes_passing);
  Found follow(NodeId parent, const Graph& from, Datum step);
  Found through_cell(Found at) const;
  Row& row(NodeId table, bool of_entries);

  const Baseline& baseline_;
  const Graph& graph_;
  std::map<std::pair<NodeId, bool>, Row> rows_;
  std::unordered_map<NodeId, Datum> links_;
  std::set<NodeId> passed_;
  std::unordered_map<NodeId, Found> found_;
  std::unordered_map<std::uint64_t, Found> redirects_;
  std::unordered_map<std::uint64_t, Found> cell_redirects_;
};

}  // namespace moonstate::detail
