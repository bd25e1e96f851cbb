#pragma once

#include <memory>
#include <set>
#include <string>

#include "capture/origins.hpp"
#include "document/baseline.hpp"
#include "document/document.hpp"

namespace moonstate::detail {

/// What a capture of a state found, besides its graph.
struct StateCapture {
  Origins origins;
  Roots roots;
  Datum tasks;
  /// The further values that its caller asked for.
  std::vector<Datum> extras;
  /// The files that `dofile` and the like have run, and those that are repeated.
  std::set<std::string> files_run_by_path;
};

/// The cell of each file-level local that closures younger than a stamp have, by `file:name`.
Roots find_file_locals(const Graph& graph, const Origins& origins, std::uint64_t younger_than = 0);

/// Gives these nodes their births, in the order of their stamps and after `last_rank`, which it advances.
void rank_by_age(Graph& graph, const Origins& origins, const std::vector<NodeId>& nodes,
                 std::uint32_t& last_rank);

/// The same for all of a capture's objects but its cells.
void rank_all_by_age(Graph& graph, const Origins& origins, std::uint32_t& last_rank);

/// What `game.pin` has named.
struct Pins {
  std::set<std::string, std::less<>> globals;
  std::vector<NodeId> tables;

  static Pins find(const Origins& origins, const std::set<std::string>& globals,
                   const std::set<std::uint64_t>& stamps);
};

/// A baseline with the objects that it was taken from. Their stamps are by their ranks.
struct Boot {
  /// The caller gives the live objects their new stamps.
  static Boot of(Graph graph, StateCapture captured, Pins pins);

  std::shared_ptr<const Baseline> baseline;
  Origins origins;
  Pins pins;
  std::set<std::string> files_run_by_path;
};

}  // namespace moonstate::detail
