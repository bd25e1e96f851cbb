#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "graph/graph.hpp"

namespace moonstate::detail {

/// Copies values of one graph into another. A node that is linked already is not copied, but referred to.
class Importer {
 public:
  Importer(Graph& into, const Graph& from) : into_(into), from_(from) {}

  void link(NodeId theirs, NodeId ours) { links_.set(theirs, ours); }
  /// `no_node` unless it has been linked or taken.
  NodeId linked(NodeId theirs) const { return links_[theirs]; }

  /// A new node is empty until `finish`.
  Datum take(Datum value);
  /// Gives a node the contents of one of theirs.
  void fill(NodeId ours, NodeId theirs);
  void finish();

  /// Each node that it has added, and theirs.
  std::vector<std::pair<NodeId, NodeId>> added;
  /// Whether one of theirs is to come without its contents.
  std::function<bool(NodeId theirs)> is_opaque;

 private:
  Graph& into_;
  const Graph& from_;
  NodeLinks links_;
  std::size_t filled_ = 0;
};

}  // namespace moonstate::detail
