#include "game/rehearsal.hpp"

#include "base/fail.hpp"
#include "graph/expect.hpp"
#include "script/modules/module_paths.hpp"
#include "script/modules/modules.hpp"

namespace moonstate::detail {
namespace {

void report_failure(LoadReport& report, const std::string& file, const Problem& cause) {
  report_dropped(
      report,
      {Code::module_failed, "", file, cause.file == file ? cause.line : 0,
       fmt::format(
           "the new functions and fields of {}, which was required during play and cannot run again: {}",
           file, cause.message),
       "require it at the top level, or make them in a migration"});
}

/// Whether a rehearsal's result could be taken.
bool take_additions(SavedState& real, Rehearsal& rehearsal, LoadReport& report) {
  Realm& state = *real.state;
  Graph captured;
  StateCapture now = state.capture(captured);
  Baseline present(std::move(captured), std::move(now), state.catalog, true);
  LoadReport tunings;
  const Policy policy = policy_for_late_modules(rehearsal, present, real.plan.new_locals, tunings);
  try {
    refuse_unsavable(rehearsal.graph);
    const Plan plan = resolve(rehearsal.graph, state, &present, policy);
    expect_no_refusals(plan);
    state.apply(rehearsal.graph, plan, present);
    append(report, std::move(tunings));
    return true;
  } catch (const Error& error) {
    if (error.code() == Code::other) throw;
    for (const LateModule& module : rehearsal.modules)
      report_failure(report, module.file, error.problems().front());
    return false;
  }
}

/// Runs one module. Its new value goes to `values`, and others go on seeing the saved one, with the new
/// fields. If it fails, the globals that it has made go again.
void run_again(Runtime& runtime, const LateModule& module, ScratchTable& values) {
  ScratchTable before(runtime.L());
  protect(runtime.L(), [&](lua_State* L) {
    before.push(L);
    copy_entries(L, push_registry(L, Registry::globals), 1);
    raw_field(L, push_registry(L, Registry::loaded), module.name);
    lua_rawsetp(L, 1, &module);
    lua_pushnil(L);
    set_raw_field(L, -2, module.name);
  });
  std::exception_ptr failure;
  try {
    runtime.require_file(module.file, runtime.has_plain_globals() ? module.name : "");
  } catch (const ScriptError&) {
    failure = std::current_exception();
  }
  protect(runtime.L(), [&](lua_State* L) {
    enum { old_globals = 1, new_values, loaded, saved, fresh };
    before.push(L);
    values.push(L);
    push_registry(L, Registry::loaded);
    lua_rawgetp(L, old_globals, &module);
    raw_field(L, loaded, module.name);
    const auto lacks_key = [&](int table) {
      lua_pushvalue(L, -2);
      return lua_rawget(L, table) == LUA_TNIL;
    };
    const auto set_at_key = [&](int table, int value) {
      lua_pushvalue(L, -3);
      lua_pushvalue(L, value - 1);
      lua_rawset(L, table);
    };
    if (lua_istable(L, saved) && lua_istable(L, fresh))
      for_each_entry(L, fresh, [&] {
        if (lacks_key(saved)) set_at_key(saved, -2);
      });
    const int globals = push_registry(L, Registry::globals);
    if (failure)
      for_each_entry(L, globals, [&] {
        if (lacks_key(old_globals)) set_at_key(globals, -1);
      });
    lua_pushvalue(L, fresh);
    set_raw_field(L, new_values, module.name);
    lua_pushvalue(L, lua_isnil(L, saved) ? fresh : saved);
    set_raw_field(L, loaded, module.name);
  });
  if (failure) std::rethrow_exception(failure);
}

void note_old_text(Rehearsal& rehearsal, const Graph& document, const LateModule& module,
                   const Program& program) {
  const auto today = program.file(module.file);
  if (module.old_text.is_nil() || !today) return;
  rehearsal.literals.add_file(expect_text(document, document.get(module.old_text, "literals"), "`literals`"),
                              today->literals());
  for (const Datum name : expect_list(document, document.get(module.old_text, "globals"), "`globals`"))
    rehearsal.old_globals.emplace(expect_text(document, name, "a global's name"));
}

}  // namespace

std::vector<LateModule> find_changed_modules(const Program& program, const Graph& document, Datum saved) {
  std::vector<LateModule> modules = find_late_modules(document, saved);
  std::erase_if(modules, [&](const LateModule& module) {
    const std::string* text = may_reach(program, module.file) ? program.text(module.file) : nullptr;
    return text == nullptr || source_hash(*text) == module.source;
  });
  return modules;
}

Rehearsal rehearse(Realm& copy, const Graph& document, const std::vector<LateModule>& modules,
                   LoadReport& report) {
  Runtime& runtime = *copy.runtime;
  const HeapHeadroom headroom(runtime.vm.heap());
  Rehearsal rehearsal;
  protect(copy.L(), [&](lua_State* L) { runtime.vm.stamps().catch_up(L); });
  rehearsal.last_old_stamp = runtime.vm.stamps().last();
  runtime.is_muted = true;
  ScratchTable values(copy.L());
  std::vector<LateModule> waiting = modules;
  // One may now need what is new in a later one, so each has a second try.
  for (const bool is_last_try : {false, true}) {
    for (const LateModule& module : std::exchange(waiting, {})) {
      try {
        run_again(runtime, module, values);
        note_old_text(rehearsal, document, rehearsal.modules.emplace_back(module), *runtime.program);
      } catch (const ScriptError& error) {
        // A file that does not compile is no patch to load into.
        if (const std::string& failure = copy.catalog.file(module.file).failure; !failure.empty()) throw;
        if (!is_last_try && module.name != modules.back().name) {
          waiting.push_back(module);
        } else {
          report_failure(report, module.file, error.problems().front());
        }
      }
    }
  }
  protect(copy.L(), [&](lua_State* L) {
    values.push(L);
    copy_entries(L, 1, push_registry(L, Registry::loaded));
  });
  const BootNotes& notes = runtime.boot_notes;
  rehearsal.follows_literals = notes.pinned_globals.empty() && notes.pinned_tables.empty();
  rehearsal.captured = copy.capture(rehearsal.graph);
  rehearsal.locals = find_file_locals(rehearsal.graph, rehearsal.captured.origins, rehearsal.last_old_stamp);
  // They would outlive the copy's catalog.
  rehearsal.captured.origins.closures.clear();
  return rehearsal;
}

void take_from_rehearsal(SavedState& real, Rehearsal& rehearsal, LoadReport& report) {
  const bool has_arrived = !rehearsal.modules.empty() && take_additions(real, rehearsal, report);
  std::vector<Problem> problems;
  for (const auto& local : real.plan.new_locals) {
    const std::string& label = local.first;
    const std::string file(file_of_function(label));
    if (has_arrived && rehearsal.locals.contains(label)) continue;
    const auto failure = std::ranges::find(report.problems, file, &Problem::file);
    problems.push_back(
        {Code::upvalue_missing, "", file, 0,
         fmt::format("saved functions now use the local {}, which running that module again did not make{}",
                     label, failure == report.problems.end() ? "" : " (" + failure->message + ")"),
         "require the module at the top level"});
  }
  if (!problems.empty()) throw Error(std::move(problems));
}

}  // namespace moonstate::detail
