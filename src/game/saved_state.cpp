#include "game/saved_state.hpp"

#include "persist/apply/apply.hpp"
#include "persist/resolve/policies.hpp"
#include "script/bindings/host_values.hpp"
#include "script/modules/module_paths.hpp"
#include "script/tasks/scheduler.hpp"
#include "snapshot/expect.hpp"

namespace moonstate::detail {
namespace {

/// Less those that a patch has removed.
std::vector<std::string> read_boot_modules(const Graph& document, Datum boot, const Program& program) {
  std::vector<std::string> files;
  for (const Datum item : expect_list(document, document.get(boot, "requires"), "`requires`")) {
    std::string file(expect_text(document, item, "an item of `requires`"));
    if (file.ends_with(".lua") && may_reach(program, file) && program.text(file) != nullptr)
      files.push_back(std::move(file));
  }
  return files;
}

}  // namespace

std::int64_t read_tick(const Graph& document, Datum owner) {
  const std::int64_t tick = expect_integer(document.get(owner, "tick"), "`tick`");
  if (tick < 0 || tick > INT64_MAX / 4) fail_invalid("`tick` is out of range");
  return tick;
}

Random read_random(const Graph& document, Datum owner) {
  return Random::from_text(expect_text(document, document.get(owner, "random"), "`random`"));
}

SavedState::SavedState(Engine& engine, std::shared_ptr<const Program> program, const Graph& document,
                       Datum saved, const LoadTerms& terms)
    : document_(&document) {
  const Datum boot = document.get(saved, Tag::boot);
  engine.tick = read_tick(document, boot);
  engine.random = read_random(document, boot);
  std::vector<std::string> modules = read_boot_modules(document, boot, *program);
  state = std::make_shared<GameState>(
      engine, std::move(program),
      std::string(expect_text(document, document.get(saved, "name"), "a state's `name`")), std::move(modules),
      true);
  state->note_boot_objects();
  const HeapHeadroom headroom(state->runtime->vm.heap());
  plan = resolve(document, *state, state->baseline.get(),
                 policy_for_load(document, saved, *state->baseline, terms));
}

void SavedState::restore() {
  state->runtime->vm.heap().skip_stamps_to(Stamp::first_of_load);
  state->apply(*document_, plan, *state->baseline, [&](lua_State* L, Applier& applier) {
    discard_all_tasks(L);
    for (const Datum task : plan.waiting_tasks) {
      applier.push(task);
      adopt_task(L, lua_gettop(L));
      lua_pop(L, 1);
    }
    if (plan.ending_threads.empty()) return;
    applier.push_list(plan.ending_threads);
    ending_threads_ = handle_at(L, -1);
    applier.push_list(plan.restarting_tasks);
    restarting_tasks_ = handle_at(L, -1);
  });
}

void SavedState::for_each_in(Handle& list, void (*take)(lua_State*, int)) {
  if (list.anchor() == nullptr) return;
  push_value(state->L(), std::exchange(list, {}));
  const auto work = [&](lua_State* L) {
    sweep_handles(L);
    for (lua_Integer i = 1; lua_rawgeti(L, 1, i) != LUA_TNIL; ++i, lua_settop(L, 1)) take(L, 2);
  };
  protect(state->L(), work, 1);
}

void SavedState::end_stale_tasks() { for_each_in(ending_threads_, end_thread); }

void SavedState::restart_stale_tasks() { for_each_in(restarting_tasks_, restart_task); }

}  // namespace moonstate::detail
