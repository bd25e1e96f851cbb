#include "game/saved_state.hpp"

#include "realm/saved_code.hpp"

#include "apply/apply.hpp"
#include "graph/expect.hpp"
#include "plan/policies.hpp"
#include "script/bindings/host_values.hpp"
#include "script/modules/module_paths.hpp"
#include "script/tasks/scheduler.hpp"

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

SavedState::SavedState(Runner& runner, std::shared_ptr<const Program> program, const PatchedSave& save,
                       Datum saved)
    : save_(&save), saved_(saved) {
  const Graph& document = save.document();
  const SavedCode code = SavedCode::read(document, saved, program->manifest());
  const Datum boot = document.get(saved, Tag::boot);
  runner.tick = read_tick(document, boot);
  runner.random = read_random(document, boot);
  BootTerms terms{read_boot_modules(document, boot, *program), true};
  for (const Datum seed : expect_list(document, document.get(saved, "seeds"), "`seeds`"))
    terms.notes.seeds.push_back(expect_integer(seed, "a seed"));
  terms.notes.is_new_file = [&save](std::string_view file) { return save.outline().lacks(file); };
  terms.notes.names_chunk = [&document](std::string_view start) {
    return std::ranges::any_of(document.all_values(), [&](Datum value) {
      return value.is(Kind::string) && document.text(value).starts_with(start);
    });
  };
  state = std::make_shared<Realm>(
      runner, std::move(program),
      std::string(expect_text(document, document.get(saved, "name"), "a state's `name`")), std::move(terms));
  state->note_boot_objects();
  code.give_to(*state);
}

SavedState::SavedState(std::shared_ptr<Realm> booted, const PatchedSave& save, Datum saved)
    : state(std::move(booted)), save_(&save), saved_(saved) {
  SavedCode::read(save.document(), saved, state->runtime->program->manifest()).give_to(*state);
}

std::vector<std::string> SavedState::added_files() const {
  const Graph& boot = state->baseline->graph();
  std::vector<std::string> files;
  for (const Datum record : boot.values(state->baseline->root(modules_root))) {
    const Datum file = boot.get(record, "file");
    if (file.is(Kind::string) && save_->outline().lacks(boot.text(file))) files.emplace_back(boot.text(file));
  }
  for (const std::string& file : state->files_run_in_boot) {
    if (save_->outline().lacks(file)) files.push_back(file);
  }
  return files;
}

void SavedState::resolve(const LoadTerms& terms, bool is_patched) {
  const HeapHeadroom headroom(state->runtime->vm.heap());
  Untouched untouched = is_patched ? read_untouched(save_->saved(), saved_) : Untouched();
  for (Untouched::Global& global : untouched.globals) {
    const auto renamed = save_->notes().globals.find({saved_.node(), global.name});
    if (renamed != save_->notes().globals.end()) global.name = renamed->second;
  }
  const auto make_plan = [&] {
    Policy policy = policy_for_load(document(), saved_, *state->baseline, terms);
    if (is_patched && !save_->outline().is_empty()) policy.untouched = &untouched;
    if (stand_ins_) {
      policy.stand_ins = &stand_ins_->closures;
      policy.values.insert(policy.values.end(), stand_ins_->pairs.begin(), stand_ins_->pairs.end());
    }
    plan = detail::resolve(document(), *state, state->baseline.get(), policy);
  };
  make_plan();
  if (plan.lost.empty()) return;
  stand_ins_ = std::make_unique<StandIns>(save_->document(), saved_, *state->runtime->program);
  // What only a stand-in's papers lead to is met a round later.
  constexpr int most_rounds = 4;
  for (int round = 0; round < most_rounds && stand_ins_->replace_lost(plan); ++round) make_plan();
  stand_ins_->excuse_classes(plan);
}

std::vector<Problem> SavedState::problems_of_stand_ins() const {
  std::vector<Problem> problems;
  if (stand_ins_)
    std::ranges::transform(stand_ins_->causes, std::back_inserter(problems), &StandIns::Cause::problem);
  return problems;
}

void SavedState::file_stand_ins(lua_State* L, Applier& applier) const {
  const int papers = push_registry(L, Registry::stand_ins);
  for (std::size_t at = 0; stand_ins_ && at < stand_ins_->pairs.size(); at += 2) {
    applier.push(stand_ins_->pairs[at]);
    applier.push(stand_ins_->pairs[at + 1]);
    lua_rawset(L, papers);
  }
}

void SavedState::restore_value() {
  const auto push_it = [&](lua_State* L, Applier& applier) {
    file_stand_ins(L, applier);
    const auto listed = expect_list(document(), document().get(saved_, "value"), "`value`");
    applier.push(listed.empty() ? Datum() : listed[0]);
  };
  state->apply(document(), plan, *state->baseline, push_it, 1);
}

void SavedState::restore() {
  Stamps& stamps = state->runtime->vm.stamps();
  protect(state->L(), [&](lua_State* L) { stamps.catch_up(L); });
  stamps.skip_to(Stamp::first_of_load);
  state->apply(document(), plan, *state->baseline, [&](lua_State* L, Applier& applier) {
    state->clear_transients(L);
    following_.hold(L, applier, plan, state->baseline->graph());
    file_stand_ins(L, applier);
    if (const Datum kept = document().get(saved_, "kept"); !kept.is_nil()) {
      applier.push(kept);
      if (!lua_istable(L, -1)) fail_invalid("`kept` must be an object");
      replace_registry(L, Registry::kept);
    }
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
  tunings_ = std::move(plan.tunings);
}

void SavedState::follow_patch(LoadReport& report) { following_.run(*state, tunings_, report); }

std::vector<StandIns::Cause> SavedState::causes_of_stand_ins() {
  if (!stand_ins_) return {};
  std::vector<bool> is_reached(stand_ins_->causes.size());
  protect(state->L(), [&](lua_State* L) {
    // Twice, since a finalizer keeps its object for one more round.
    for (int round = 0; round < 2; ++round) lua_gc(L, LUA_GCCOLLECT);
    for_each_entry(L, push_registry(L, Registry::stand_ins), [&] {
      if (raw_field(L, -1, "problem") == LUA_TNUMBER)
        is_reached.at(static_cast<std::size_t>(lua_tointeger(L, -1))) = true;
    });
  });
  std::vector<StandIns::Cause> causes;
  for (std::size_t i = 0; i < is_reached.size(); ++i) {
    if (is_reached[i]) causes.push_back(stand_ins_->causes[i]);
  }
  return causes;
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

void SavedState::start_tasks() {
  for_each_in(restarting_tasks_, restart_task);
  protect(state->L(), [](lua_State* L) {
    const int tasks = push_registry(L, Registry::new_tasks);
    for (lua_Integer i = 1; lua_rawgeti(L, tasks, i) != LUA_TNIL; ++i, lua_settop(L, tasks))
      restart_task(L, tasks + 1);
    clear_table(L, tasks);
  });
}

}  // namespace moonstate::detail
