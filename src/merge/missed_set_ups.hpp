#pragma once

#include "merge/saved_state.hpp"
#include "merge/source_change.hpp"

namespace moonstate::detail {

/// After the last merge: gives the saved objects and variables what a patch has added to set-up that had
/// already run. Returns what refuses the load. `removed` are the names that migrations say are gone for good.
/// `source` may be that of a state below, for the tables that it has made and handed on.
std::vector<Problem> give_missed_set_ups(SavedState& state, const SourceChange& source,
                                         const NodeLinks& partners,
                                         const std::set<std::string, std::less<>>& removed,
                                         LoadReport& report);

}  // namespace moonstate::detail
