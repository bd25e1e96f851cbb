#pragma once

#include "diff/alignment.hpp"

namespace moonstate::detail {

/// A table of one of two graphs, and for each node of that graph its partner in the other, or `no_node`.
struct PairedTable {
  const Graph& graph;
  NodeId id;
  std::span<const NodeId> partners;
};

/// Matches the slots whose keys are objects: by a key's partner, else by its contents, else in turn.
std::vector<Match> match_object_keys(const PairedTable& before, const PairedTable& after);

}  // namespace moonstate::detail
