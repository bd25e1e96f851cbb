#pragma once

#include <string>

#include "json/placement.hpp"
#include "json/runs.hpp"

// Compact fields that stand apart from the data and count along the canonical traversal.
namespace moonstate::detail {

/// `order`: when each object was made. Empty for a graph without births.
std::string write_order(const Graph& graph, const Traversal& traversal);
/// Applies as much as fits: a hand edit may leave the field stale.
void read_order(Graph& graph, const Traversal& traversal, std::string_view text);

/// A table with holes has its layout as `$layout`, which stays with it through any edit. `layouts` has those
/// of the others; it is empty if there are none.
std::string write_layout(const TableLayout& layout);
std::string write_layouts(const Graph& graph, const Traversal& traversal);

class LayoutReader {
 public:
  explicit LayoutReader(Graph& graph) : graph_(graph) {}

  void read_one(NodeId id, std::string_view text);
  void read_all(const Traversal& traversal, std::string_view text);

 private:
  void start(std::string_view text, bool has_gaps);
  void read_next(NodeId id);

  Graph& graph_;
  std::vector<RunReader> runs_;
  /// A few digits must not claim any amount of memory.
  std::uint64_t spare_slots_ = std::uint64_t{1} << 23;
};

/// `floats`: which numbers are whole floats, since some tools rewrite 2.0 as 2.
std::string write_floats(const Graph& graph, const Traversal& traversal);
/// Makes those numbers floats again. Fails where an edit has made it unclear which they are.
void repair_floats(Graph& graph, const Traversal& traversal, std::string_view text);

}  // namespace moonstate::detail
