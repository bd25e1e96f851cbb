#pragma once

#include "merge/renames.hpp"
#include "merge/saved_state.hpp"
#include "merge/source_change.hpp"

namespace moonstate::detail {

/// The renames that the source proves: an old word is gone from all of it, a new one has come, and with the
/// old in the place of the new, changed functions read as they did.
DataRenames infer_renames(const SavedState& state, const SourceChange& source);

}  // namespace moonstate::detail
