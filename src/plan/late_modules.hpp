#pragma once

#include "plan/resolve.hpp"
#include "plan/tuned_literals.hpp"

// A module that was first required during play may have read live state, so a load cannot repeat it, and it
// is saved whole. If its source has changed, it is run in a second copy of the loaded state, which is then
// thrown away. The capture of that copy is a document, from which the real state takes only what is new.
namespace moonstate::detail {

struct LateModule {
  std::string name;
  std::string file;
  /// Hashes of its text and of the paths of its fields, when it last ran.
  std::string source;
  std::string had;
  /// Its `late` in the outline; nil in format 1.
  Datum old_text;
  /// Its place in the order in which they came to their ends.
  std::uint32_t rank = 0;
};

/// Those of one of a save's `states`, each after those that it required.
std::vector<LateModule> find_late_modules(const Graph& document, Datum state);

/// The copy of a state, after its changed modules have run.
struct Rehearsal {
  Graph graph;
  StateCapture captured;
  /// What has no higher stamp was there before, and has that stamp in the real state too.
  std::uint64_t last_old_stamp = 0;
  /// Those that ran to their end.
  std::vector<LateModule> modules;
  /// The cells of the new runs' locals, by `file:name`.
  std::map<std::string, NodeId> locals;
  /// The globals that their old texts assigned. If the save lacks one, play has cleared it.
  std::set<std::string, std::less<>> old_globals;
  TunedLiterals literals;
  /// Whether untouched values take those.
  bool follows_literals = false;
};

/// The cell of each file-level local that closures younger than a stamp have, by `file:name`.
std::map<std::string, NodeId> find_file_locals(const Graph& graph, const Origins& origins,
                                               std::uint64_t younger_than);

/// It cuts the rehearsal's tables down to their new fields. `new_locals` are those of the load's Plan.
Policy policy_for_late_modules(Rehearsal& rehearsal, const Baseline& present,
                               const std::map<std::string, NodeId>& new_locals, LoadReport& report);

}  // namespace moonstate::detail
