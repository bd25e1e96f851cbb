#include "game/loading.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "game/externals.hpp"

namespace moonstate::detail {
namespace {

bool has_transients(Realm& state) {
  bool has_any = state.has_met_transient_fields;
  protect(state.L(), [&](lua_State* L) {
    for_each_entry(L, push_registry(L, Registry::transient), [&] { has_any = true; });
  });
  return has_any;
}

}  // namespace

Load::Undo::Undo(Runner& its_runner)
    : runner(&its_runner),
      tick(its_runner.tick),
      random(its_runner.random),
      closed(its_runner),
      host(its_runner.options()) {}

Load::Undo::~Undo() {
  if (runner == nullptr) return;
  runner->tick = tick;
  runner->random = random;
}

Load::Load(Runner& runner, Snapshot snapshot, std::shared_ptr<const Program> program, Purpose purpose,
           const LoadOptions& options)
    : runner_(runner),
      program_(std::move(program)),
      purpose_(purpose),
      undo_(runner),
      effects_(runner),
      repeating_(runner) {
  const bool is_reload = purpose == Purpose::reload;
  const LoadRules rules{
      options.stale_tasks.value_or(is_reload ? StaleTasks::restart : runner.options().stale_tasks),
      options.missing.value_or(runner.options().missing), options.strict, is_reload};
  Loader& loader = loader_.emplace(static_cast<LoadSite&>(*this), std::move(snapshot), *program_, rules);
  for (const StagedState& state : loader.states) {
    const auto is_same_state = [&](const auto& running) {
      return running->runtime->name == state.realm->runtime->name;
    };
    if (const auto running = std::ranges::find_if(runner.stack, is_same_state); running != runner.stack.end())
      carry_externals(**running, *state.realm);
    if (has_undone_boot_) report_orphans(*state.realm);
    state.realm->host_objects_of_boot.clear();
  }
  if (options.strict && !report().problems.empty()) throw Error(report().problems);
}

std::shared_ptr<Realm> Load::boot(const StateRecord& saved, BootTerms terms) {
  set_moment(saved.boot.tick, Random::from_text(saved.boot.random));
  auto state = std::make_shared<Realm>(runner_, program_, saved.name, std::move(terms));
  state->note_host_objects();
  has_host_objects_ = has_host_objects_ || !state->host_objects_of_boot.empty();
  return state;
}

void Load::set_moment(std::int64_t tick, const Random& random) {
  runner_.tick = tick;
  runner_.random = random;
}

/// Boot may have made things in the host, which this overwrites.
void Load::load_host_data(const Document& document) {
  const std::optional<nlohmann::json>& present = undo_.value().host.data;
  if (!options().load_host || (purpose_ == Purpose::reload && !present)) return;
  has_undone_boot_ = has_host_objects_ && present && options().save_host() != *present;
  options().load_host(purpose_ == Purpose::reload ? present.value() : document.host_data());
}

/// What a patched top level makes is in no save, so the host may have forgotten it, or use its id for
/// another.
void Load::report_orphans(Realm& state) {
  if (state.host_objects_of_boot.empty()) return;
  lua_gc(state.L(), LUA_GCCOLLECT);
  std::map<std::string_view, int> counts;
  for (const auto& entry : state.host_objects_of_boot) {
    if (!entry.second.object.expired()) ++counts[entry.second.type->name];
  }
  for (const auto& [type, count] : counts) {
    const std::string fix = "make it again in a migration";
    report_dropped(loader_.value().report,
                   {Code::host_mismatch, state.runtime->name, "", 0,
                    fmt::format("the host's side of {} new {} that the state '{}' makes as it boots; {}",
                                count, type, state.runtime->name, fix),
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
  Loader& loader = loader_.value();
  Runner::Stack stack;
  for (const StagedState& state : loader.states) stack.push_back(state.realm);
  const Values patch = {Value(patch_as_data(loader.report))};

  undo_.value().runner = nullptr;
  undo_.value().host.dismiss();
  undo_.reset();
  ++runner_.unrepeatable;
  runner_.program = program_;
  runner_.has_started = true;
  if (!is_reload) runner_.posted.clear();
  for (std::size_t i = 0; is_reload && i < stack.size(); ++i)
    stack[i]->has_met_transient_fields |= runner_.stack[i]->has_met_transient_fields;
  swap_in(stack);
  effects_.release();

  for (StagedState& state : loader.states) state.filler().end_stale_tasks();
  for (std::size_t index = 0; index < stack.size(); ++index) {
    Realm& state = *stack[index];
    bool is_dispatched = false;
    const auto dispatch = [&] {
      is_dispatched = true;
      // A reload empties transient globals as a load does.
      if (!is_reload || has_transients(state)) Runner::dispatch(state, "loaded", patch);
      if (is_reload) Runner::dispatch(state, "reloaded");
    };
    try {
      loader.sharing_changes(index, dispatch);
    } catch (const Error& error) {
      // The load stands by now.
      runner_.report(ScriptError(error));
      if (!is_dispatched) dispatch();
    }
  }
  for (StagedState& state : loader.states) state.filler().start_tasks();
  return std::move(loader.report);
}

}  // namespace moonstate::detail
