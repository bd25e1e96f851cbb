#pragma once

#include "merge/renames.hpp"
#include "merge/saved_state.hpp"

namespace moonstate::detail {

/// Gives a state today's names for its files, modules, functions and locals.
void rename_code(SavedState& state, const Renames& renames);
void rename_records(SavedState& state, const Renames& renames);

/// Notes today's name of a closure's function, where a rename gives one. Returns its `$fn` with today's file.
std::string rename_function(const Graph& graph, NodeId closure, const Renames& renames,
                            const SavedOutline* outline, RenamedFunctions& renamed);

/// A rename that would make one of two things of play's.
struct Join {
  std::string from;
  Problem problem;
};

/// Where both the old name and the new one hold play's data, it leaves both, and returns a problem.
/// `is_of_past` is for what boot left too.
std::vector<Join> rename_data(SavedState& state, const DataRenames& renames, bool is_of_past = true);

}  // namespace moonstate::detail
