// What a patch removes is kept if it is play's. Where play holds it, it stays in sight as a stand-in.
// Otherwise it is dormant. Either way it remembers its home, and goes back there when a later patch has that
// again.
#pragma once

#include <set>

#include "merge/difference.hpp"

namespace moonstate::detail {

/// An entry that the merge has taken out, or replaced.
struct Removal {
  /// `no_node` for a file-level local, whose key is its label. The key of an item is nil.
  NodeId holder = no_node;
  Datum key;
  Datum was;
  Datum now;
  std::string path;
  /// Whether an earlier patch had removed it.
  bool was_shelved = false;
  std::string label = {};
  /// The name of the first migration that has run while it was dormant; or nil.
  Datum missed = {};
};

/// Once the merge has changed the state. `partners` are those of its pairing.
void shelve(SavedState& state, const SourceChange& source, const NodeLinks& partners,
            const NodeMap<bool>& is_content, std::span<const Removal> removals, LoadReport& report);

/// Labels the content that a merge after the migrations will remove, so that those can tell. That merge takes
/// the labels off.
void label_foreseen(SavedState& state, const NodeLinks& partners, const NodeMap<bool>& is_content,
                    std::span<const Removal> removals);

/// Remembers the scripts that today's boot lacks, since their `enter` has run. Returns those that are back.
std::set<std::string> track_absent_scripts(SavedState& state, const Roots& boot);
/// What is dormant, and the homes of stand-ins.
std::vector<Datum> list_shelved(const SavedState& state);

/// Once a migration's Lua has run, which does not see what is dormant.
void note_missed_migration(SavedState& state, std::string_view file);

/// Before a merge: puts everything back in its home, as boot had left it and as play had.
std::vector<Removal> unshelve(SavedState& state);

/// A stand-in that has gone to another state, or is of an older format, has no home. It is known by its id
/// alone.
void pair_homeless_stand_ins(SavedState& state, const Side& boot, Pairing& pairing);
/// After the pairing: takes out again those for which the new boot has no home, and forgets the others.
void take_out_homeless(SavedState& state, const Side& boot, const Pairing& pairing,
                       std::vector<Removal>& unshelved, LoadReport& report);

}  // namespace moonstate::detail
