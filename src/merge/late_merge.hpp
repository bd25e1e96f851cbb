#pragma once

#include "merge/merge.hpp"
#include "merge/module_records.hpp"

namespace moonstate::detail {

/// A capture of a state into which the saved one has been loaded, after some late modules have run there
/// again.
struct NewRuns {
  Graph graph;
  StateCapture captured;
  /// What has no higher stamp was there before.
  std::uint64_t last_old_stamp = 0;
  /// Those that ran to their end; and a table of their new values, by their names.
  std::vector<ModuleRecord> modules;
  Datum values;
  Pins pins;
  /// Whether they read nothing of play's, and drew nothing.
  bool is_repeatable = false;
};

/// `stamps` are those that the state's nodes were given.
Merged merge_late_modules(SavedState& state, const NodeMap<std::uint64_t>& stamps, NewRuns& runs,
                          const SourceChange& source, const MergeTerms& terms, LoadReport& report);

/// For each node of a capture that is an object of the saved state, that one.
std::vector<std::pair<NodeId, NodeId>> find_saved_objects(const SavedState& state,
                                                          const NodeMap<std::uint64_t>& stamps,
                                                          const Origins& origins);

/// Gives the saved state what a capture of the state that it was loaded into has now. Returns each node's
/// there.
NodeLinks absorb(SavedState& state, const NodeMap<std::uint64_t>& stamps, const Graph& graph,
                 const StateCapture& captured);

}  // namespace moonstate::detail
