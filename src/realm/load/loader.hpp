// The one way in which a save gets into a game:
//
//   upgrade → boot → merge → plan → apply → late modules → migrations → merge → look for stand-ins
//
// Its site commits or abandons the outcome.
#pragma once

#include <deque>
#include <functional>
#include <moonstate/load.hpp>

#include "realm/load/migrations.hpp"
#include "realm/load/staged_state.hpp"

namespace moonstate::detail {

struct LoadRules {
  StaleTasks stale_tasks = StaleTasks::fail;
  Missing missing = Missing::fail;
  bool is_strict = false;
  /// A hot reload passes over the game's name and version, which the edit may have changed.
  bool is_reload = false;
  /// The save is of one value, which the load pushes.
  bool is_of_value = false;
  /// Today's names of the chunks that a save of an older format knows by their order.
  Renames::Names chunk_names = {};
};

/// Fails for the save of another game, or of a newer version.
void check_header(const Document& document, const Program& program);

class Loader {
 public:
  /// Stages the whole load, or throws. The site and the program must outlive it.
  Loader(LoadSite& site, Snapshot save, const Program& program, const LoadRules& rules);

  /// Runs `work` in one of the states after the load. What it does to `game.shared` there reaches the state
  /// above.
  void sharing_changes(std::size_t state, const std::function<void()>& work);

  std::deque<StagedState> states;
  LoadReport report;

 private:
  std::vector<Problem> boot_states();
  void find_patch();
  void plan_states(std::vector<Problem> refusals);
  void migrate();
  void settle_what_is_missing();
  bool has_migration_scripts() const { return !rules_.is_of_value && !migrations_.scripts().empty(); }

  LoadSite& site_;
  const Program& program_;
  LoadRules rules_;
  std::int64_t version_;
  Migrations migrations_;
  SavedGame saved_;
};

/// What `loaded` hears.
nlohmann::json patch_as_data(const LoadReport& report);

}  // namespace moonstate::detail
