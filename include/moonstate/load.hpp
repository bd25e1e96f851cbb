#pragma once

#include <cstdint>
#include <moonstate/problem.hpp>
#include <optional>
#include <set>
#include <vector>

namespace moonstate {

/// What a load does with a task that waits inside a function that has changed since the save.
enum class StaleTasks { fail, drop, restart };

/// What a load does where the migrations have left a stand-in for a record or a function that is gone.
enum class Missing { fail, keep };

/// For one load. A game can try strictly, ask its player, and try again.
struct LoadOptions {
  /// In place of that of the game's Options.
  std::optional<StaleTasks> stale_tasks;
  /// Refuse a load that would drop or restart anything.
  bool strict = false;
  /// In place of that of the game's Options.
  std::optional<Missing> missing;
};

/// How the program that loads differs from the one that saved.
struct Patch {
  /// That of the save.
  std::int64_t version = 0;
  /// Scripts and modules, by their paths.
  std::set<std::string> added;
  std::set<std::string> removed;
  std::set<std::string> changed = {};
  /// Scripts that an earlier patch had removed, and that are back with their data. They are not in `added`.
  std::set<std::string> returned = {};
};

/// What a load or a reload did beyond restoring, one line for each case.
struct LoadReport {
  std::vector<std::string> dropped;
  std::vector<std::string> restarted;
  std::vector<std::string> migrated;
  /// One for each that was dropped, restarted or kept.
  std::vector<Problem> problems;
  /// What a patch did that lost nothing, but that its author may not have meant.
  std::vector<std::string> noted;

  /// The stand-ins with which play goes on.
  std::vector<std::string> kept;
  /// Each global and late module that took values from the patch; and each change that did not arrive.
  std::vector<std::string> followed;
  std::vector<std::string> not_arrived;
  /// What `loaded` hears. Nothing where the program is the one that saved.
  std::optional<Patch> patch;

  /// All the lists of text, each line after its verb. Where a patch has changed much, the last four are cut
  /// short.
  std::vector<std::string> lines() const;
};

}  // namespace moonstate
