#pragma once

#include <map>

#include "graph/node_map.hpp"
#include "upgrade/name/comparison.hpp"

// A state's `untouched` says which globals, and which tables in them, were still as boot had left them. Its
// hashes of what boot had left show a later hand edit, and what a patch has changed. docs/format.md defines
// it.
namespace moonstate::detail {

enum class Wear : char {
  /// Also what a save says nothing of.
  made_in_play = 'p',
  untouched = 'u',
  touched = 't',
  pinned = 'k',
};

/// `moved` are the whole tables that are not where boot put them. `is_touched` was found before the graph was
/// named.
Datum write_untouched(Graph& graph, Datum globals, std::span<const NodeId> moved, const Baseline& baseline,
                      const Comparison& comparison, const NodeMap<bool>& is_touched);

/// What that says, where the save's values still agree with it.
struct Untouched {
  struct Table {
    NodeId node;
    /// The place of the table through which it was reached, or its own; and of its global.
    std::size_t parent;
    std::size_t global;
  };
  /// Some touched tables, and the sum of the hashes that their fields had after boot.
  struct Batch {
    std::vector<NodeId> tables;
    std::uint32_t hash = 0;
  };
  struct Global {
    /// Empty for the tables that have moved.
    std::string name;
    Wear wear = Wear::made_in_play;
    /// Of its value after boot.
    std::uint32_t hash = 0;
  };

  std::vector<Global> globals;
  /// Parents first.
  std::vector<Table> tables;
  NodeMap<Wear, Wear::made_in_play> wear;
  std::vector<Batch> batches;
};

Untouched read_untouched(const Graph& document, Datum state);

}  // namespace moonstate::detail
