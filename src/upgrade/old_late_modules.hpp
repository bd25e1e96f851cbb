#pragma once

#include "merge/saved_state.hpp"

namespace moonstate::detail {

/// Gives each late module of an older format an origin. All that is known of it is which fields and which
/// literals it had, so any other value counts as play's.
void add_late_origins(SavedState& state, const SourceTree& today);

}  // namespace moonstate::detail
