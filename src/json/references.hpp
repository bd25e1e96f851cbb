#pragma once

#include "graph/graph.hpp"

namespace moonstate::detail {

/// The ids and references that a reader has met. Until `resolve`, a reference is a node of its own.
class RefTable {
 public:
  void declare(std::int64_t id, NodeId node);
  /// `steps` is nil, or the list of steps from the node with that id.
  void add(NodeId placeholder, std::int64_t id, Datum steps);
  /// Puts each reference's target in its place, as a value or as a key.
  void resolve(Graph& graph) const;

 private:
  struct Reference {
    NodeId placeholder;
    std::int64_t id;
    Datum steps;
  };

  std::unordered_map<std::int64_t, NodeId> declared_;
  std::vector<Reference> references_;
};

}  // namespace moonstate::detail
