#pragma once

#include <vector>

#include "graph/graph.hpp"

namespace moonstate::detail {

/// One reference of a node to another: the value of a slot, or its key.
struct Edge {
  NodeId parent = no_node;
  std::uint32_t slot = 0;
  bool is_key = false;

  friend bool operator==(const Edge&, const Edge&) = default;
};

/// Calls `visit(edge, child)` slot by slot, a key before its value. It must not redefine the node.
template <typename Visit>
void for_each_child(const Graph& graph, NodeId id, Visit visit) {
  const auto slots = graph.slots(id);
  const auto keys = graph.keys(id);
  const std::size_t items = slots.size() - keys.size();
  for (std::uint32_t slot = 0; slot < slots.size(); ++slot) {
    if (slot >= items && keys[slot - items].is_node()) visit(Edge{id, slot, true}, keys[slot - items].node());
    if (slots[slot].is_node()) visit(Edge{id, slot, false}, slots[slot].node());
  }
}

/// Goes through a graph breadth first, and meets each node once.
class Walk {
 public:
  explicit Walk(const Graph& graph) : graph_(graph) {}

  /// Queues a node, unless it has been. Returns whether it is new.
  bool reach(NodeId id) {
    if (id >= is_reached_.size()) is_reached_.resize(graph_.size());
    if (is_reached_[id]) return false;
    is_reached_[id] = true;
    queue_.push_back(id);
    return true;
  }
  bool has_reached(NodeId id) const { return id < is_reached_.size() && is_reached_[id]; }
  bool reach(Datum value) { return value.is_node() && reach(value.node()); }

  /// Calls `visit(node)` for each that is queued, and for each that it reaches in turn.
  template <typename Visit>
  void visit_each(Visit visit) {
    while (next_ < queue_.size()) visit(queue_[next_++]);
  }
  /// Follows every edge, and calls `visit(edge, child, is_first)` for it.
  template <typename Visit>
  void follow_edges(Visit visit) {
    visit_each([&](NodeId id) {
      for_each_child(graph_, id, [&](Edge edge, NodeId child) { visit(edge, child, reach(child)); });
    });
  }

 private:
  const Graph& graph_;
  std::vector<bool> is_reached_;
  std::vector<NodeId> queue_;
  std::size_t next_ = 0;
};

}  // namespace moonstate::detail
