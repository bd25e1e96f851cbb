#pragma once

#include "graph/graph.hpp"

namespace moonstate::detail {

/// The objects of a graph as a boot left them.
struct Side {
  /// The node that has what an object held then; `no_node` for one that play made.
  NodeId contents(NodeId id) const { return was == nullptr ? id : (*was)[id]; }
  Datum contents(Datum value) const {
    return value.is_node() && contents(value.node()) != no_node ? Datum::of_node(contents(value.node()))
                                                                : Datum();
  }

  /// Only its order among the others counts.
  std::uint32_t age_of(NodeId id) const { return ranks != nullptr ? (*ranks)[id] : graph.birth(id).rank; }

  const Graph& graph;
  const Roots& roots;
  /// Null where the graph is of that moment.
  const NodeLinks* was = nullptr;
  const NodeMap<std::uint32_t>* ranks = nullptr;
};

}  // namespace moonstate::detail
