#pragma once

#include "document/baseline.hpp"

// A file has a state as what play did to its baseline. In memory a state is whole. The writer's way from the
// one to the other stands here beside the reader's way back.
namespace moonstate::detail {

/// What a state's record says of its baseline's objects; either is nil if there is nothing to say.
struct Changes {
  /// Each that play has changed, unless it is written whole; and each host's table that is new to the
  /// baseline.
  Datum changed;
  /// In turn, a table that is written whole, and its rank in the baseline or 0, wherever its place does not
  /// tell.
  Datum links;
};

/// Rewrites the nodes from `first` on, which are a capture. `boots` has, for each, its node in the baseline.
Changes fold(Graph& graph, NodeId first, std::span<const NodeId> boots, const Baseline& baseline);

/// One state, whole, and what its baseline had.
struct Unfolded {
  Roots roots;
  /// For each of the baseline's objects, a node with the contents that it had then: itself, if those are the
  /// same. They refer to objects as the state does.
  NodeLinks was;
  NodeMap<std::uint32_t> boot_ranks;
};

/// `starts` lead to all that the state has written, and `data` are its tables that are roots of the baseline.
/// The graph is untrusted.
Unfolded unfold(Graph& graph, std::span<const Datum> starts, const Roots& data, Changes changes,
                const Baseline& baseline);

/// Gives a node that is changes, or only a name, all that it has kept of `was`.
void complete(Graph& graph, NodeId id, NodeId was);

/// Adds a baseline to a graph. `places` has the node that stands for each of its own, or `no_node`, which is
/// filled in.
Unfolded append_baseline(Graph& graph, const Baseline& baseline, std::vector<NodeId>& places);

}  // namespace moonstate::detail
