#pragma once

#include "merge/saved_state.hpp"
#include "merge/source_change.hpp"

namespace moonstate::detail {

/// Gives saved closures the outer locals that a patch has made them use: one that a closure of the same call
/// holds, a constant, or a function that needs nothing more. The plan refuses any that is left.
/// `repeated_files` are those whose top levels have run more than once, and so count as functions.
void supply_new_upvalues(SavedState& state, const SourceChange& source,
                         const std::set<std::string, std::less<>>& repeated_files);

}  // namespace moonstate::detail
