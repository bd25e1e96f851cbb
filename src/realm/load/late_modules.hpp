#pragma once

#include "merge/module_records.hpp"
#include "realm/load/load_site.hpp"

namespace moonstate::detail {

class StagedState;

/// Runs a state's `changed_modules` again, and merges what they make. The state is then loaded once more, so
/// that nothing else of that run is left. `patch` is for `loaded`, which comes first.
void run_changed_modules(StagedState& state, LoadSite& site, const nlohmann::json& patch, LoadReport& report);

}  // namespace moonstate::detail
