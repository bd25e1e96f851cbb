#include "realm/load/loader.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "graph/path.hpp"
#include "plan/rename_offers.hpp"
#include "realm/load/late_modules.hpp"
#include "realm/load/lent_changes.hpp"
#include "vm/layout/self_test.hpp"

namespace moonstate::detail {
namespace {

/// Returns its version.
std::int64_t check_document(const Document& document, const Program& program, const LoadRules& rules) {
  expect_known_layout();
  const std::vector<StateRecord> states = document.states();
  if (std::ranges::any_of(states, [](const StateRecord& state) { return !state.value.is_nil(); }) !=
      rules.is_of_value)
    fail(Code::other_game, "it is the save of {}",
         rules.is_of_value ? "a whole state, not of one value" : "one value, not of a game");
  if (!rules.is_reload) check_header(document, program);
  const auto has_texts = [](const StateRecord& state) { return !state.code.texts.empty(); };
  if (!program.manifest().saves_loaded_code && std::ranges::any_of(states, has_texts)) {
    const std::string fix = "put \"save_loaded_code\": true in game.json, if its saves can be trusted";
    throw Error(std::vector{Problem{Code::loaded_code, "", "game.json", 0,
                                    "the save holds Lua text, which this game does not allow; " + fix, fix}});
  }
  return document.version();
}

bool keeps_global(const Program& program, std::string_view state, std::string_view from,
                  std::string_view to) {
  if (std::ranges::count(program.state_names(), state) == 0) return false;
  const auto assigns = [&](std::string_view name) {
    return std::ranges::any_of(program.scripts_of(state), [&](const ScriptFile& script) {
      const auto file = program.file(script.file);
      return file && file->assigned_globals(true).contains(name);
    });
  };
  return program.state_names().size() > 1 && assigns(from) && !assigns(to);
}

/// The one state of which the game that saved had run no script.
std::string sole_new_state(const Program& program, const SavedGame& saved) {
  std::vector<std::string> names = program.state_names();
  if (names.size() == 1) return names[0];
  for (std::size_t state = 0; state < saved.states().size(); ++state) {
    std::erase_if(names, [&](const std::string& name) {
      return !std::ranges::all_of(program.scripts_of(name), [&](const ScriptFile& script) {
        return saved.outline(state).lacks(script.file);
      });
    });
  }
  return names.size() == 1 ? names[0] : "NEW_NAME";
}

}  // namespace

void check_header(const Document& document, const Program& program) {
  const Manifest& manifest = program.manifest();
  const std::string prefix(Renames::game_prefix);
  const auto was_renamed = [&] {
    return document.version() < manifest.version &&
           Migrations(program, document.version()).renames().follow_global(prefix + document.game()) ==
               prefix + manifest.name;
  };
  if (document.game() != manifest.name && !was_renamed())
    fail(Code::other_game, "the save is from another game: {}, not {}", spell_string(document.game()),
         spell_string(manifest.name));
  if (document.version() > manifest.version)
    fail(Code::newer_version, "the save is from a newer version of the game: {}, and this is version {}",
         document.version(), manifest.version);
}

nlohmann::json patch_as_data(const LoadReport& report) {
  if (!report.patch) return nullptr;
  const auto as_set = [](const std::set<std::string>& files) {
    nlohmann::json set = nlohmann::json::object();
    for (const std::string& file : files) set[file] = true;
    return set;
  };
  nlohmann::json problems = nlohmann::json::array();
  for (const Problem& problem : report.problems)
    problems.push_back(
        {{"code", name_of(problem.code)}, {"path", problem.path}, {"message", problem.message}});
  return {{"version", report.patch->version},           {"added", as_set(report.patch->added)},
          {"removed", as_set(report.patch->removed)},   {"changed", as_set(report.patch->changed)},
          {"returned", as_set(report.patch->returned)}, {"problems", std::move(problems)}};
}

Loader::Loader(LoadSite& site, Snapshot save, const Program& program, const LoadRules& rules)
    : site_(site),
      program_(program),
      rules_(rules),
      version_(check_document(save.document(), program, rules)),
      migrations_(program, version_),
      saved_(save, program,
             migrations_.renames().with_chunks(save.document().has_baselines() ? Renames::Names()
                                                                               : rules.chunk_names),
             migrations_.last_renamed(), std::bind_front(keeps_global, std::cref(program))) {
  std::optional<Snapshot> held(std::move(save));
  const Document& document = held->document();
  const Random random = Random::from_text(document.random());
  if (document.has_host_data() && !site.options().load_host)
    report_dropped(report, {Code::host_mismatch, "<host>", "", 0,
                            "the host's data, since this game has no `load_host`"});
  std::vector<Problem> refusals = boot_states();
  find_patch();
  plan_states(std::move(refusals));

  if (!rules.is_of_value) {
    site.set_moment(document.tick(), random);
    site.load_host_data(document);
  }
  held.reset();
  saved_.release_document();
  for (StagedState& state : states) state.apply();
  if (!rules.is_of_value) migrate();
  // A save of an older format is merged with no patch too, and the oldest cannot tell whether there is one.
  if (!report.patch || saved_.outline(0).is_empty()) report.not_arrived.clear();
  settle_what_is_missing();
}

/// Returns the refusals of the states that are gone.
std::vector<Problem> Loader::boot_states() {
  std::vector<Problem> refusals;
  std::vector<Realm*> booted;
  for (std::size_t index = 0; index < saved_.states().size(); ++index) {
    const LoadTerms terms{rules_.stale_tasks, &saved_.outline(index), migrations_.next_file(),
                          rules_.is_reload};
    try {
      booted.push_back(states.emplace_back(site_, saved_, index, terms, report).realm.get());
    } catch (const Error& error) {
      if (error.code() != Code::state_gone) throw;
      const std::string prefix(Renames::state_prefix);
      offer_rename(refusals.emplace_back(error.problems().front()), terms,
                   prefix + saved_.states()[index].name, prefix + sole_new_state(program_, saved_));
    }
  }
  migrations_.check_renames(booted);
  return refusals;
}

void Loader::find_patch() {
  Patch patch{version_};
  bool has_changed = patch.version != program_.manifest().version;
  for (std::size_t index = 0; index < saved_.states().size(); ++index) {
    const SavedOutline& outline = saved_.outline(index);
    patch.removed.insert(outline.lost_files().begin(), outline.lost_files().end());
    std::ranges::copy_if(outline.changed_files(), std::inserter(patch.changed, patch.changed.end()),
                         [&](const std::string& file) { return program_.file(file) != nullptr; });
    has_changed = has_changed || saved_.has_changed_files(index);
  }
  for (const StagedState& state : states) patch.added.merge(state.added_files());
  if (has_changed || !patch.added.empty()) report.patch = std::move(patch);
}

void Loader::plan_states(std::vector<Problem> refusals) {
  std::vector<const SourceChange*> sources_below;
  for (StagedState& state : states) {
    const bool is_patched = version_ != program_.manifest().version;
    std::ranges::move(
        state.prepare(is_patched, {has_migration_scripts(), {}, migrations_.removed()}, sources_below),
        std::back_inserter(refusals));
    if (state.is_patched() && saved_.is_whole()) sources_below.push_back(&state.source());
    for (const std::string& file : state.returned_scripts) {
      if (report.patch && report.patch->added.erase(file) != 0) report.patch->returned.insert(file);
    }
  }
  if (refusals.empty() && (!rules_.is_strict || report.problems.empty())) return;
  for (const StagedState& state : states) {
    for (const auto& entry : state.stand_ins()) {
      if (std::ranges::count(refusals, entry.second) == 0) refusals.push_back(entry.second);
    }
  }
  if (rules_.is_strict) refusals.insert(refusals.end(), report.problems.begin(), report.problems.end());
  throw Error(std::move(refusals));
}

void Loader::migrate() {
  for (StagedState& state : states) run_changed_modules(state, site_, patch_as_data(report), report);
  site_.before_migrations();
  report.migrated = migrations_.lines();
  if (has_migration_scripts()) {
    for (StagedState& state : states) state.loans.before_migrations = list_loans(state.saved());
    for (const Migrations::Script& script : migrations_.scripts()) {
      for (StagedState& state : states)
        state.with_names_before(script.next_step, [&] { Migrations::run(script, *state.realm); });
    }
    // Before the merges, which would give a default where a migration below has given the value.
    for (StagedState& state : states) {
      if (states.size() > 1) state.read_back();
    }
    for (std::size_t above = 1; above < states.size(); ++above)
      carry_migrated_loans(states[above - 1], states[above]);
    for (StagedState& state : states) state.merge_after_migrations(migrations_.scripts().front().file);
  }
  for (std::size_t above = 1; report.patch && above < states.size(); ++above)
    carry_lent_changes(states[above - 1], states[above], report);
  for (StagedState& state : states) state.end_merges();
}

void Loader::sharing_changes(std::size_t state, const std::function<void()>& work) {
  if (!report.patch || state + 1 == states.size()) return work();
  if (state == 0) {
    for (StagedState& each : states) {
      each.read_back();
      each.loans.as_saved = list_loans(each.saved());
    }
  }
  work();
  states[state].read_back();
  carry_lent_changes(states[state], states[state + 1], report);
}

void Loader::settle_what_is_missing() {
  std::vector<Problem> refusals;
  for (StagedState& state : states) {
    std::ranges::move(state.find_lacks(), std::back_inserter(refusals));
    for (Problem& problem : state.find_reachable_stand_ins(has_migration_scripts())) {
      if (rules_.missing == Missing::fail) {
        if (problem.code != Code::host_mismatch)
          problem.message += "; or replace its stand-in in a migration, or load with `missing` set to keep";
        refusals.push_back(std::move(problem));
        continue;
      }
      report.kept.push_back("a stand-in: " + problem.message);
      report.problems.emplace_back(std::move(problem)).message = "kept " + report.kept.back();
    }
  }
  if (!refusals.empty()) throw Error(std::move(refusals));
  if (rules_.is_strict && !report.problems.empty()) throw Error(report.problems);
}

}  // namespace moonstate::detail
