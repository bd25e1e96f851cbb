// In go a saved state and a new boot. The state then has the patch. It touches no lua_State, and knows no
// formats.
//
//   evidence → pairing → ownership → differences → the changes, and what is shelved
#pragma once

#include "merge/copies.hpp"
#include "merge/moves.hpp"

namespace moonstate::detail {

/// What today's scripts leave: a whole boot, or the new runs of some modules.
struct NewBoot {
  Side side;
  const Origins& origins;
  const Pins& pins;
  const Chance& chance;
  /// Whether another run would leave the same, but for that chance.
  bool is_repeatable = false;
  /// The nodes that are objects of the saved state itself, with those.
  std::vector<std::pair<NodeId, NodeId>> old_objects = {};
};

struct MergeTerms {
  /// It then only adds to the globals, and leaves all that is play's for a second merge.
  bool is_before_migrations = false;
  /// What such a merge has added.
  std::vector<Strays::Stray> added;
  std::set<std::string, std::less<>> removed;
};

struct Merged {
  /// For each of the state's nodes, the new boot's.
  NodeLinks partners;
  /// Those that are copies of their partners.
  NodeMap<bool> is_imported;
  std::vector<Problem> refusals;
  std::vector<Strays::Stray> added;
  /// The modules that boot no longer requires and that play has a stake in. They are late ones from now on.
  std::set<std::string> orphaned_modules;
  std::vector<Lack> lacks = {};
};

Merged merge(SavedState& state, const NewBoot& boot, const SourceChange& source, const MergeTerms& terms,
             LoadReport& report);

/// With no patch there is no merge. This only finds which objects to load into.
NodeLinks pair_unchanged(SavedState& state, const Boot& boot, bool& has_same_data);

}  // namespace moonstate::detail
