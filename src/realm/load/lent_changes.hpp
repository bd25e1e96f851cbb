// A covered state has lent `game.shared` to the one above, whose copy will replace it. So what a patch or a
// migration does to those tables below must be carried up at the load.
#pragma once

#include <map>
#include <vector>

#include "merge/saved_state.hpp"

#include <moonstate/load.hpp>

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
    /// The places of the lent tables that it holds.
    std::vector<std::int64_t> held = {};
  };
  /// By the table's place, which is 0 for `game.shared` itself, and a hash of the key.
  using Entries = std::map<std::pair<std::int64_t, std::uint64_t>, Entry>;

  Entries lent;
  Entries borrowed;
};

Loans list_loans(const SavedState& state);

/// Right after the migrations: carries what they have changed only below. Fails where play has changed that
/// above.
void carry_migrated_loans(StagedState& below, StagedState& above);
/// Carries each entry that has changed only below since `as_saved`, and that play had not changed above.
void carry_lent_changes(StagedState& below, StagedState& above, LoadReport& report);

}  // namespace moonstate::detail
