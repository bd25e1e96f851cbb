#include "game/loading.hpp"

#include "game/load_steps.hpp"
#include "game/shared_defaults.hpp"
#include "graph/expect.hpp"
#include "graph/path.hpp"
#include "json/host_json.hpp"
#include "plan/rename_offers.hpp"
#include "vm/layout/self_test.hpp"

namespace moonstate::detail {
namespace {

bool has_transients(Realm& state) {
  bool has_any = state.has_met_transient_fields;
  protect(state.L(), [&](lua_State* L) {
    for_each_entry(L, push_registry(L, Registry::transient), [&] { has_any = true; });
  });
  return has_any;
}

/// The one state of which the game that saved had run no script.
std::string sole_new_state(const Program& program, const SavedOutline& outline) {
  std::vector<std::string> names = program.state_names();
  std::erase_if(names, [&](const std::string& name) {
    return !std::ranges::all_of(program.scripts_of(name),
                                [&](const ScriptFile& script) { return outline.lacks(script.file); });
  });
  if (program.state_names().size() == 1) return program.state_names()[0];
  return names.size() == 1 ? names[0] : "NEW_NAME";
}

nlohmann::json as_data(const std::optional<Patch>& patch) {
  if (!patch) return nullptr;
  const auto as_set = [](const std::set<std::string>& files) {
    nlohmann::json set = nlohmann::json::object();
    for (const std::string& file : files) set[file] = true;
    return set;
  };
  return {{"version", patch->version}, {"added", as_set(patch->added)}, {"removed", as_set(patch->removed)}};
}

/// What a new script would have done in a new game.
void note_new_scripts(const SavedState& saved, const SavedOutline& outline, LoadReport& report) {
  const Baseline& boot = *saved.state->baseline;
  for (const ScriptFile& script : saved.state->runtime->scripts) {
    const NodeId environment = boot.root(script.file);
    if (outline.lacks(script.file) && environment != no_node && boot.graph().find_slot(environment, "enter"))
      report.not_arrived.push_back(script.file +
                                   ": a new script's `enter` does not run; it can set itself up in `loaded`");
  }
}

}  // namespace

Load::Undo::Undo(Runner& its_runner)
    : runner(&its_runner), tick(its_runner.tick), random(its_runner.random) {}

Load::Undo::~Undo() {
  if (runner == nullptr) return;
  runner->tick = tick;
  runner->random = random;
}

Load::Load(Runner& runner, const Snapshot& snapshot, std::shared_ptr<const Program> program, Purpose purpose,
           const LoadOptions& options)
    : runner_(runner), undo_(runner), program_(std::move(program)), purpose_(purpose), options_(options) {
  expect_known_layout();
  states_of(snapshot.graph());
  if (purpose == Purpose::load) check_header(snapshot, program_->manifest());
  const Migrations migrations(*program_, snapshot.version());
  const PatchedSave patched(snapshot.graph(), *program_, migrations);
  const Graph& document = patched.document();
  const Missing missing = options.missing.value_or(runner.options().missing);
  const StaleTasks stale_tasks = options.stale_tasks.value_or(
      purpose == Purpose::reload ? StaleTasks::restart : runner.options().stale_tasks);
  const LoadTerms terms = terms_for(*program_, patched, migrations, stale_tasks, missing);
  const auto saved = states_of(document);
  // Boot may make things in the host, which its own data then overwrites.
  const Runner::Closed closed(runner);
  host_undo_.emplace(runner);
  std::optional<Runner::Repeating> repeating(runner);
  report_lost_host_data(report_, document, runner.options());
  std::vector<Rehearsal> rehearsals;
  for (const Datum state : saved) rehearsals.push_back(rehearse_changed_modules(patched, state, terms));
  std::vector<Problem> refusals = boot(patched, saved, terms);
  migrations.check_renames(game_states());
  report_.patch = find_patch(snapshot, patched.outline(), *program_, states_);
  resolve_states(states_, terms, options.strict, report_, std::move(refusals));
  const bool has_undone_boot = restore_host(document);
  for (std::size_t i = 0; i < states_.size(); ++i) {
    states_[i].restore();
    take_from_rehearsal(states_[i], rehearsals[i], report_);
    states_[i].plan = {};
  }
  for (std::size_t i = 1; i < states_.size(); ++i) {
    about("the new fields of game.shared", [&] {
      carry_defaults(*states_[i - 1].state, *states_[i].state, document, document.get(saved[i], "removed"));
    });
  }
  repeating.reset();
  runner.random = read_random(document, document.root);
  for (const SavedState& each : states_) lua_gc(each.state->L(), LUA_GCRESTART);
  migrations.run(game_states(), report_);
  for (SavedState& each : states_) each.follow_patch(report_);
  settle_stand_ins(missing);
  for (const SavedState& each : states_) {
    if (has_undone_boot) report_orphans(*each.state);
    each.state->boot_objects.clear();
  }
  refuse_losses();
}

Rehearsal Load::rehearse_changed_modules(const PatchedSave& save, Datum saved, const LoadTerms& terms) {
  const std::vector<LateModule> changed = find_changed_modules(*program_, save.document(), saved);
  const Datum name = save.document().get(saved, "name");
  // The real load will list what is wrong, with the problems of the other states.
  if (changed.empty() || !name.is(Kind::string) ||
      std::ranges::count(program_->state_names(), save.document().text(name)) == 0)
    return {};
  const Runner::HostUndo host_undo(runner_);
  SavedState copy(runner_, program_, save, saved);
  copy.resolve(terms, false);
  if (!copy.plan.refusals.empty()) return {};
  restore_host(save.document());
  copy.restore();
  return rehearse(*copy.state, save.document(), changed, report_);
}

std::vector<Problem> Load::boot(const PatchedSave& save, std::span<const Datum> saved,
                                const LoadTerms& terms) {
  std::vector<Problem> refusals;
  for (const Datum state : saved) {
    try {
      note_new_scripts(states_.emplace_back(runner_, program_, save, state), save.outline(), report_);
    } catch (const Error& error) {
      if (error.code() != Code::state_gone) throw;
      const std::string prefix(Renames::state_prefix);
      offer_rename(refusals.emplace_back(error.problems().front()), terms,
                   prefix + std::string(save.document().text(save.document().get(state, "name"))),
                   prefix + sole_new_state(*program_, save.outline()));
    }
  }
  return refusals;
}

std::vector<Realm*> Load::game_states() const {
  std::vector<Realm*> all;
  for (const SavedState& each : states_) all.push_back(each.state.get());
  return all;
}

void Load::settle_stand_ins(Missing missing) {
  std::vector<Problem> refusals;
  for (SavedState& each : states_) {
    for (StandIns::Cause& cause : each.causes_of_stand_ins()) {
      // An edit cannot be blamed for what the running game already lacks.
      if (missing == Missing::fail && !(cause.is_old && purpose_ == Purpose::reload)) {
        refusals.push_back(std::move(cause.problem));
      } else {
        report_stand_in(report_, std::move(cause.problem));
      }
    }
  }
  if (!refusals.empty()) throw Error(std::move(refusals));
}

void Load::refuse_losses() const {
  if (options_.strict && !report_.problems.empty()) throw Error(report_.problems);
}

bool Load::restore_host(const Graph& document) {
  const Options& options = runner_.options();
  const std::optional<nlohmann::json>& present = host_undo_.value().data;
  runner_.tick = read_tick(document, document.root);
  if (!options.load_host || (purpose_ == Purpose::reload && !present)) return false;
  const bool has_objects =
      std::ranges::any_of(states_, [](const SavedState& each) { return !each.state->boot_objects.empty(); });
  const bool has_changed = has_objects && present && options.save_host() != *present;
  options.load_host(purpose_ == Purpose::reload ? present.value() : about("the host's data", [&] {
    return to_json(document, document.get(document.root, "host"));
  }));
  return has_changed;
}

/// What a patched top level makes is in no save, so the host may have forgotten it, or use its id for
/// another.
void Load::report_orphans(Realm& state) {
  if (state.boot_objects.empty()) return;
  lua_gc(state.L(), LUA_GCCOLLECT);
  std::map<std::string_view, int> counts;
  for (const auto& entry : state.boot_objects) {
    if (!entry.second.object.expired()) ++counts[entry.second.type->name];
  }
  for (const auto& [type, count] : counts) {
    const std::string fix = "make it again in a migration";
    report_dropped(
        report_, {Code::host_mismatch, state.runtime->name, "", 0,
                  fmt::format("the host's side of {} new {} that the state '{}' makes as it boots; {}", count,
                              type, state.runtime->name, fix),
                  fix});
  }
}

/// The destructors of the old states must not delete from the world that has been loaded.
void Load::swap_in(const Runner::Stack& stack) {
  try {
    if (std::ranges::any_of(runner_.stack, &Realm::may_have_destructors))
      runner_.keeping_host_data([&] { runner_.replace_stack(stack); });
  } catch (const Error& error) {
    runner_.report(ScriptError(error));
  }
  if (runner_.stack != stack) runner_.replace_stack(stack);
  for (const auto& state : stack) state->runtime->announce_restored();
}

LoadReport Load::commit() {
  const bool is_reload = purpose_ == Purpose::reload;
  undo_.runner = nullptr;
  host_undo_.value().dismiss();
  ++runner_.unrepeatable;
  runner_.program = program_;
  runner_.has_started = true;
  if (!is_reload) runner_.posted.clear();
  Runner::Stack stack;
  for (const SavedState& each : states_) stack.push_back(each.state);
  for (std::size_t i = 0; is_reload && i < stack.size(); ++i)
    stack[i]->has_met_transient_fields |= runner_.stack[i]->has_met_transient_fields;
  swap_in(stack);
  for (SavedState& each : states_) each.end_stale_tasks();
  const Values patch = {Value(as_data(report_.patch))};
  for (const auto& state : stack) {
    // A reload empties transient globals as a load does.
    if (!is_reload || has_transients(*state)) Runner::dispatch(*state, "loaded", patch);
    if (is_reload) Runner::dispatch(*state, "reloaded");
  }
  for (SavedState& each : states_) each.start_tasks();
  return std::move(report_);
}

}  // namespace moonstate::detail
