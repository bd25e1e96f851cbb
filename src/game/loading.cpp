#include "game/loading.hpp"

#include "format/host_json.hpp"
#include "game/patched_save.hpp"
#include "game/shared_defaults.hpp"
#include "script/modules/modules.hpp"
#include "snapshot/expect.hpp"
#include "snapshot/path.hpp"
#include "vm/layout/self_test.hpp"

namespace moonstate::detail {
namespace {

bool has_transients(GameState& state) {
  bool has_any = false;
  protect(state.L(),
          [&](lua_State* L) { for_each_entry(L, push_kept(L, Kept::transient), [&] { has_any = true; }); });
  return has_any;
}

void run_migration(GameState& state, const std::string& file) {
  protect(
      state.L(), [&](lua_State* L) { push_chunk(L, file); }, 0, 1);
  state.runtime->call(0, 1);
  const auto add_arguments = [&](lua_State* L) {
    if (!lua_isfunction(L, 1))
      fail(Code::script_error, "{}: a migration must return a function(globals, state_name)", file);
    push_kept(L, Kept::module_env);
    push_text(L, state.runtime->name);
  };
  protect(state.L(), add_arguments, 1, 3);
  state.runtime->call(2, 0);
}

}  // namespace

Load::Undo::Undo(Engine& its_engine)
    : engine(&its_engine), tick(its_engine.tick), random(its_engine.random) {}

Load::Undo::~Undo() {
  if (engine == nullptr) return;
  engine->tick = tick;
  engine->random = random;
}

Load::Load(Engine& engine, const Snapshot& snapshot, std::shared_ptr<const Program> program, Purpose purpose,
           const LoadOptions& options)
    : engine_(engine), undo_(engine), program_(std::move(program)), purpose_(purpose), options_(options) {
  expect_known_layout();
  check_header(snapshot);
  const PatchedSave patched(snapshot.graph(), *program_);
  const Graph& document = patched.document();
  const LoadTerms terms{options.stale_tasks.value_or(
                            purpose == Purpose::reload ? StaleTasks::restart : engine.options().stale_tasks),
                        program_->manifest().edition, &patched.outline()};
  const auto saved = expect_list(document, document.get(document.root, "states"), "`states`");
  // Boot may make things in the host, which its own data then overwrites.
  const Engine::Closed closed(engine);
  host_undo_.emplace(engine);
  std::optional<Engine::Repeating> repeating(engine);
  if (!engine.options().load_host && !document.get(document.root, "host").is_nil())
    report_dropped(report_, {Code::host_mismatch, "<host>", "", 0,
                             "the host's data, since this game has no `load_host`"});
  std::vector<Rehearsal> rehearsals;
  for (const Datum state : saved) rehearsals.push_back(rehearse_changed_modules(document, state, terms));
  boot_and_resolve(document, saved, terms);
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
  engine.random = read_random(document, document.root);
  for (const SavedState& each : states_) lua_gc(each.state->L(), LUA_GCRESTART);
  migrate(snapshot.version());
  for (const SavedState& each : states_) {
    if (has_undone_boot) report_orphans(*each.state);
    each.state->boot_objects.clear();
  }
  refuse_losses();
}

void Load::check_header(const Snapshot& snapshot) const {
  const Graph& document = snapshot.graph();
  const Manifest& manifest = program_->manifest();
  if (document.get(document.root, "states").is_nil())
    fail(Code::other_game, "it is not a game's save: it has no `states`");
  if (purpose_ == Purpose::reload) return;
  if (snapshot.game() != manifest.name)
    fail(Code::other_game, "the save is from another game: {}, not {}", spell_string(snapshot.game()),
         spell_string(manifest.name));
  if (expect_integer(document.get(document.root, "version"), "`version`") > manifest.version)
    fail(Code::newer_version, "the save is from a newer version of the game: {}, and this is version {}",
         snapshot.version(), manifest.version);
}

Rehearsal Load::rehearse_changed_modules(const Graph& document, Datum saved, const LoadTerms& terms) {
  const std::vector<LateModule> changed = find_changed_modules(*program_, document, saved);
  if (changed.empty()) return {};
  const Engine::HostUndo host_undo(engine_);
  SavedState copy(engine_, program_, document, saved, terms);
  // The real load will list them, with those of the other states.
  if (!copy.plan.refusals.empty()) return {};
  restore_host(document);
  copy.restore();
  return rehearse(*copy.state, changed, report_);
}

void Load::boot_and_resolve(const Graph& document, std::span<const Datum> saved, const LoadTerms& terms) {
  std::vector<Problem> refusals;
  for (const Datum state : saved) {
    try {
      Plan& plan = states_.emplace_back(engine_, program_, document, state, terms).plan;
      std::ranges::move(plan.refusals, std::back_inserter(refusals));
      append(report_, std::move(plan.report));
    } catch (const Error& error) {
      if (error.code() != Code::state_gone) throw;
      refusals.push_back(error.problems().front());
    }
  }
  if (options_.strict) refusals.insert(refusals.end(), report_.problems.begin(), report_.problems.end());
  if (!refusals.empty()) throw Error(std::move(refusals));
}

void Load::refuse_losses() const {
  if (options_.strict && !report_.problems.empty()) throw Error(report_.problems);
}

bool Load::restore_host(const Graph& document) {
  const Options& options = engine_.options();
  const std::optional<nlohmann::json>& present = host_undo_.value().data;
  engine_.tick = read_tick(document, document.root);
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
void Load::report_orphans(GameState& state) {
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

void Load::migrate(std::int64_t from) {
  if (from >= program_->manifest().version) return;
  for (const auto& [version, file] : program_->migrations()) {
    if (version <= from || version > program_->manifest().version) continue;
    for (const SavedState& each : states_) run_migration(*each.state, file);
    report_.migrated.push_back(fmt::format("to version {} with {}", version, file));
  }
}

LoadReport Load::commit() {
  const bool is_reload = purpose_ == Purpose::reload;
  undo_.engine = nullptr;
  host_undo_.value().dismiss();
  ++engine_.unrepeatable;
  engine_.program = program_;
  engine_.has_started = true;
  if (!is_reload) engine_.posted.clear();
  Engine::Stack stack;
  for (const SavedState& each : states_) stack.push_back(each.state);
  engine_.replace_stack(stack);
  for (SavedState& each : states_) each.end_stale_tasks();
  for (const auto& state : stack) {
    // A reload empties transient globals as a load does.
    if (!is_reload || has_transients(*state)) Engine::dispatch(*state, "loaded");
    if (is_reload) Engine::dispatch(*state, "reloaded");
  }
  for (SavedState& each : states_) each.restart_stale_tasks();
  return std::move(report_);
}

}  // namespace moonstate::detail
