#pragma once

#include "game/saved_state.hpp"
#include "plan/late_modules.hpp"

// The steps around persist/resolve/late_modules.hpp that run Lua.
namespace moonstate::detail {

/// The late modules of one of a save's `states` whose source is another today.
std::vector<LateModule> find_changed_modules(const Program& program, const Graph& document, Datum saved);

/// Runs them in a restored state that is to be thrown away. Those that fail go in the report.
Rehearsal rehearse(Realm& copy, const Graph& document, const std::vector<LateModule>& modules,
                   LoadReport& report);

/// Gives the real state, which has been restored, what is new. Fails if that leaves one of the plan's
/// `new_locals` without its value.
void take_from_rehearsal(SavedState& real, Rehearsal& rehearsal, LoadReport& report);

}  // namespace moonstate::detail
