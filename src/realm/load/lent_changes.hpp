// A covered state has lent `game.shared` to the one above, whose copy will replace it. So what a patch or a
// migration does to those tables below must be carried up at the load.
#pragma once

#include <map>

#include "merge/saved_state.hpp"

namespace moonstate::detail {

class StagedState;

/// What a state's lent tables hold at one moment, and its borrowed ones.
struct Loans {
  struct Entry {
    NodeId table = no_node;
    /// Nil for all of a table's items.
    Datum key;
    /// Hashes of the value: by which it is told from another of this state, and matched with one of the other
    /// state.
    std::uint64_t identity = 0;
    std::uint64_t likeness = 0;
  };
  /// By the table's place, which is 0 for `game.shared` itself, and a hash of the key.
  using Entries = std::map<std::pair<std::int64_t, std::uint64_t>, Entry>;

  Entries lent;
  Entries borrowed;
};

Loans list_loans(const SavedState& state);

/// Carries each entry that has changed only below, and that play had not changed above. Fails where play had,
/// and a migration has changed the other.
void carry_lent_changes(StagedState& below, StagedState& above);

}  // namespace moonstate::detail
