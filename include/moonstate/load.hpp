#pragma once

#include <moonstate/problem.hpp>
#include <optional>
#include <vector>

namespace moonstate {

/// What a load does with a task that waits inside a function that has changed since the save.
enum class StaleTasks { fail, drop, restart };

/// For one load. A game can try strictly, ask its player, and try again.
struct LoadOptions {
  /// In place of that of the game's Options.
  std::optional<StaleTasks> stale_tasks;
  /// Refuse a load that would drop or restart anything.
  bool strict = false;
};

/// What a load or a reload did beyond restoring, one line for each case.
struct LoadReport {
  std::vector<std::string> dropped;
  std::vector<std::string> restarted;
  std::vector<std::string> migrated;
  /// One for each that was dropped or restarted.
  std::vector<Problem> problems;
  /// What a patch did that lost nothing, but that its author may not have meant.
  std::vector<std::string> noted;

  /// All the lists of text, each line after its verb.
  std::vector<std::string> lines() const;
};

}  // namespace moonstate
