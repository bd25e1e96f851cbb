// A module that play first required is a *late* one. It has an origin in place of a part of the baseline, and
// a patch may move its `require` either way.
#pragma once

#include "graph/importer.hpp"
#include "merge/moves.hpp"

namespace moonstate::detail {

struct ModuleRecord {
  std::string name;
  std::string file;
  /// For a late one: a hash of its text when it last ran, and its origin.
  std::string source;
  Datum origin;
  Datum record;
};

/// In the order in which they came to their ends, so each after those that it required.
std::vector<ModuleRecord> list_modules(const SavedState& state);

/// Gives the file-level locals of the late modules their roots.
void add_late_locals(SavedState& state);

/// Has what these late modules made count as boot's.
void recall_modules(SavedState& state, std::span<const ModuleRecord> modules);

/// The same for those that today's boot requires.
void recall_modules_of_boot(SavedState& state, const Baseline& boot);
/// After a merge: the late modules whose files have changed, and the orphaned ones. If it `has_tuned_data`,
/// also those that name a changed module, since they may have computed from that.
std::vector<ModuleRecord> find_changed_modules(const SavedState& state, const std::set<std::string>& orphaned,
                                               const SourceChange& source, bool has_tuned_data);
/// Has what an orphaned module made count as play's from now on.
void forget_origin(SavedState& state, const ModuleRecord& module);

/// The modules that boot no longer requires, though their files are there and play has changed or holds what
/// they made.
std::set<std::string> find_orphaned_modules(const MergeContext& context);

/// Leaves those, and their locals, as they are.
void spare_modules(const MergeContext& context, const std::set<std::string>& names, Strays& strays,
                   std::vector<Difference>& differences);

/// Gives the state the new boot's records. It keeps those of late and orphaned modules.
void take_records(SavedState& state, const Side& boot, const std::set<std::string>& orphaned,
                  Importer& importer);

}  // namespace moonstate::detail
