#include "game/load_steps.hpp"

#include "graph/expect.hpp"
#include "graph/path.hpp"

namespace moonstate::detail {

std::span<const Datum> states_of(const Graph& document, bool of_value) {
  if (document.get(document.root, "states").is_nil())
    fail(Code::other_game, "it is not a game's save: it has no `states`");
  const auto states = expect_list(document, document.get(document.root, "states"), "`states`");
  const auto has_value = [&](Datum state) { return !document.get(state, "value").is_nil(); };
  if (std::ranges::any_of(states, has_value) != of_value)
    fail(Code::other_game, "it is the save of {}",
         of_value ? "a whole state, not of one value" : "one value, not of a game");
  return states;
}

void check_header(const Snapshot& snapshot, const Manifest& manifest) {
  const Graph& document = snapshot.graph();
  if (snapshot.game() != manifest.name)
    fail(Code::other_game, "the save is from another game: {}, not {}", spell_string(snapshot.game()),
         spell_string(manifest.name));
  if (expect_integer(document.get(document.root, "version"), "`version`") > manifest.version)
    fail(Code::newer_version, "the save is from a newer version of the game: {}, and this is version {}",
         snapshot.version(), manifest.version);
}

LoadTerms terms_for(const Program& program, const PatchedSave& save, const Migrations& migrations,
                    StaleTasks stale_tasks, Missing missing) {
  return {stale_tasks,   &save.outline(),
          &save.notes(), migrations.next_file(),
          missing,       program.manifest().has_plain_globals()};
}

std::optional<Patch> find_patch(const Snapshot& snapshot, const SavedOutline& outline, const Program& program,
                                std::span<const SavedState> states) {
  Patch patch{snapshot.version(), {}, {outline.lost_files().begin(), outline.lost_files().end()}};
  for (const SavedState& each : states) {
    for (std::string& file : each.added_files()) patch.added.insert(std::move(file));
  }
  // A file that has only moved is in neither, and no longer differs.
  const bool has_changed = SavedOutline(snapshot.graph(), program).has_changes();
  if (outline.is_empty() || has_changed || !patch.added.empty() ||
      patch.version != program.manifest().version)
    return patch;
  return std::nullopt;
}

void resolve_states(std::span<SavedState> states, const LoadTerms& terms, bool is_strict, LoadReport& report,
                    std::vector<Problem> refusals) {
  for (SavedState& each : states) {
    each.resolve(terms, report.patch.has_value());
    std::ranges::move(each.plan.refusals, std::back_inserter(refusals));
    append(report, std::move(each.plan.report));
  }
  if (refusals.empty() && (!is_strict || report.problems.empty())) return;
  for (const SavedState& each : states) {
    for (const Problem& problem : each.problems_of_stand_ins()) {
      if (std::ranges::count(refusals, problem) == 0) refusals.push_back(problem);
    }
  }
  if (is_strict) refusals.insert(refusals.end(), report.problems.begin(), report.problems.end());
  throw Error(std::move(refusals));
}

void report_stand_in(LoadReport& report, Problem problem) {
  report.kept.push_back("a stand-in: " + problem.message);
  report.problems.emplace_back(std::move(problem)).message = "kept " + report.kept.back();
}

void report_lost_host_data(LoadReport& report, const Graph& document, const Options& options) {
  if (!options.load_host && !document.get(document.root, "host").is_nil())
    report_dropped(report, {Code::host_mismatch, "<host>", "", 0,
                            "the host's data, since this game has no `load_host`"});
}

}  // namespace moonstate::detail
