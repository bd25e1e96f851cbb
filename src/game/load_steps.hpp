#pragma once

#include "game/saved_state.hpp"

// What the loads of a Game and of a Saver have in common.
namespace moonstate::detail {

/// The `states` of a save; or, with `of_value`, of what a Saver wrote for one value. Fails if it is the
/// other.
std::span<const Datum> states_of(const Graph& document, bool of_value = false);
/// Fails for the save of another game, or of a newer version.
void check_header(const Snapshot& snapshot, const Manifest& manifest);

LoadTerms terms_for(const Program& program, const PatchedSave& save, const Migrations& migrations,
                    StaleTasks stale_tasks, Missing missing);

/// Nothing where the program is the one that saved.
std::optional<Patch> find_patch(const Snapshot& snapshot, const SavedOutline& outline, const Program& program,
                                std::span<const SavedState> states);

/// Makes the plans, and adds what they say to the report. Throws all their refusals, after those given.
void resolve_states(std::span<SavedState> states, const LoadTerms& terms, bool is_strict, LoadReport& report,
                    std::vector<Problem> refusals = {});

void report_stand_in(LoadReport& report, Problem problem);
void report_lost_host_data(LoadReport& report, const Graph& document, const Options& options);

}  // namespace moonstate::detail
