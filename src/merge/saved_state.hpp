#pragma once

#include <map>
#include <set>

#include "document/document.hpp"
#include "graph/walk.hpp"
#include "plan/functions.hpp"

namespace moonstate::detail {

/// One state on its way from a save into today's program. Every step of a load changes this one graph.
struct SavedState : WholeState {
  SavedState(WholeState whole, CodeCatalog* catalog, LoadTerms terms);
  SavedState(const SavedState&) = delete;
  SavedState& operator=(const SavedState&) = delete;
  ~SavedState() = default;

  /// `no_node` if there is none.
  NodeId root(std::string_view label) const;
  /// Makes an empty one if need be. Fails unless it is a table.
  NodeId table_at_root(std::string_view label);

  /// Before a node is changed: gives what boot left in it a node of its own.
  void detach(NodeId id);
  /// These change what an object has now, and what it had when boot ended.
  void set_entries(NodeId id, std::span<const Field> entries);
  void set_former_entries(NodeId id, std::span<const Field> entries);

  /// Whether play has changed one of boot's objects itself.
  bool has_changed(NodeId id) const;
  bool is_same(Datum a, Datum b) const {
    return a == b || same_scalar(graph, a, graph, b) || has_same_name(a, b);
  }

  /// The same for the objects that one module's top level made; 0 for any other.
  std::uint64_t maker_of(NodeId id) const { return baseline ? baseline->maker_of_rank(boot_ranks[id]) : 0; }

  /// Has a walk start at all that the game can reach, and if `with_shelved` at what is kept out of its sight
  /// too.
  void reach_roots(Walk& walk, bool with_shelved) const;
  /// Every node that the state has, or had when boot ended.
  std::vector<NodeId> list_nodes() const;
  /// Lets paths start at the roots as they are now.
  void set_paths();

  FunctionFinder functions;
  /// The one that it was saved against.
  std::shared_ptr<const Baseline> baseline;
  /// For a save of an older format: the nodes of today's boot that its names have led to; and what play may
  /// have changed, though the save cannot say how.
  NodeLinks found;
  NodeMap<bool> is_pinned;
  std::set<std::string, std::less<>> pinned_globals;
  /// And the locals that its closures have, of files that boot runs twice.
  Roots first_run_locals;
  /// The cells that are a file's locals, or were.
  NodeMap<bool> is_file_local;
  /// The records that this load has found to be gone from the game, while play holds them.
  std::map<NodeId, Problem> lost_records;
  /// Those that an earlier load had found so.
  NodeMap<bool> was_stand_in;

 private:
  bool has_same_name(Datum a, Datum b) const;
};

}  // namespace moonstate::detail
