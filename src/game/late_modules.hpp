#pragma once

#include "game/game_state.hpp"

// A module that was first required during play may have read live state, so a load cannot repeat it, and it
// is saved whole. Only if its source has changed is it run again, for its new functions and fields.
namespace moonstate::detail {

struct LateModule {
  std::string name;
  std::string file;
  std::string source;
  std::string had;
};

/// From the saved changes to the table of records.
std::vector<LateModule> find_late_modules(const Graph& graph, Datum records);

/// After the restore, with the collector stopped. `new_locals` are those of the Restorer.
void refresh_late_modules(GameState& state, const std::vector<LateModule>& modules,
                          const std::map<std::string, int>& new_locals);

}  // namespace moonstate::detail
