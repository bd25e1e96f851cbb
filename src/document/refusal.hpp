#pragma once

#include "graph/graph.hpp"

// A capture does not stop at a value that cannot be saved. It leaves a `$refused` node, so that all of them
// are found, and only those count that the save would hold.
namespace moonstate::detail {

struct Refusal {
  std::string cause;
  std::string fix;
  std::string file;
  int line = 0;
};

void define_refused(Graph& graph, NodeId id, const Refusal& refusal);

/// Whether it has any, be that one to which the root leads or not.
bool has_refused_nodes(const Graph& graph);

/// Fails with a problem for each `$refused` node that the root leads to.
void refuse_unsavable(const Graph& graph);

}  // namespace moonstate::detail
