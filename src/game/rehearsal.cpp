#include "game/rehearsal.hpp"

#include "common/fail.hpp"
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
  GameState& state = *real.state;
  Graph captured;
  StateCapture now = state.capture(captured);
  Baseline present(std::move(captured), std::move(now), state.catalog, true);
  const Policy policy = policy_for_late_modules(rehearsal, present, real.plan.new_locals);
  try {
    refuse_unsavable(rehearsal.graph);
    const Plan plan = resolve(rehearsal.graph, state, &present, policy);
    expect_no_refusals(plan);
    state.apply(rehearsal.graph, plan, present);
    return true;
  } catch (const Error& error) {
    if (error.code() == Code::other) throw;
    for (const LateModule& module : rehearsal.modules)
      report_failure(report, module.file, error.problems().front());
    return false;
  }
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

Rehearsal rehearse(GameState& copy, const std::vector<LateModule>& modules, LoadReport& report) {
  Runtime& runtime = *copy.runtime;
  const HeapHeadroom headroom(runtime.vm.heap());
  Rehearsal rehearsal;
  rehearsal.last_old_stamp = runtime.vm.heap().last_stamp();
  runtime.is_muted = true;
  // All at once, so that one which requires another gets the new one.
  protect(copy.L(), [&](lua_State* L) {
    push_kept(L, Kept::loaded);
    for (const LateModule& module : modules) {
      lua_pushnil(L);
      set_raw_field(L, 1, module.name);
    }
  });
  for (const LateModule& module : modules) {
    try {
      runtime.require_file(module.file);
      rehearsal.modules.push_back(module);
    } catch (const ScriptError& error) {
      // A file that does not compile is no patch to load into.
      if (const std::string& failure = copy.catalog.file(module.file).failure; !failure.empty()) throw;
      report_failure(report, module.file, error.problems().front());
    }
  }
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
