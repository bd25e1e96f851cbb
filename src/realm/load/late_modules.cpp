#include "realm/load/late_modules.hpp"

#include <algorithm>
#include <utility>
#include "base/fail.hpp"
#include "document/keys.hpp"
#include "merge/late_merge.hpp"
#include "realm/host_undo.hpp"
#include "realm/load/staged_state.hpp"
#include "script/bindings/host_values.hpp"
#include "script/tasks/scheduler.hpp"
#include "vm/layout/collector_pause.hpp"

namespace moonstate::detail {
namespace {

/// A module may read a cache that it fills.
void rehearse_loaded(Runtime& runtime, const nlohmann::json& patch) {
  for (const ScriptFile& script : runtime.scripts) {
    const auto push_call = [&](lua_State* L) {
      raw_field(L, push_registry(L, Registry::script_envs), script.name);
      replace_by_handler(L, "loaded");
      push_data(L, patch);
    };
    protect(runtime.L(), push_call, 0, 2);
    try {
      runtime.call(1, 0);
    } catch (const ScriptError& error) {
      // It may have none, or wait. Its real call is yet to come.
      if (is_lack_of_memory(error)) throw;
    }
  }
}

/// The module's new value goes to `values`. Other modules go on seeing the saved one, with the new fields.
void run_again(Runtime& runtime, const ModuleRecord& module, ScratchTable& values) {
  protect(runtime.L(), [&](lua_State* L) {
    values.push(L);
    raw_field(L, push_registry(L, Registry::loaded), module.name);
    set_raw_field(L, 1, module.name);
    lua_pushnil(L);
    set_raw_field(L, 2, module.name);
  });
  std::exception_ptr failure;
  try {
    runtime.require_file(module.file, runtime.has_plain_globals() ? module.name : "");
  } catch (const ScriptError&) {
    failure = std::current_exception();
  }
  protect(runtime.L(), [&](lua_State* L) {
    enum : std::uint8_t { new_values = 1, loaded, saved, fresh };
    values.push(L);
    push_registry(L, Registry::loaded);
    raw_field(L, new_values, module.name);
    raw_field(L, loaded, module.name);
    if (lua_istable(L, saved) && lua_istable(L, fresh)) {
      for_each_entry(L, fresh, [&] {
        lua_pushvalue(L, fresh + 1);
        if (lua_rawget(L, saved) != LUA_TNIL) return;
        lua_pushvalue(L, fresh + 1);
        lua_pushvalue(L, fresh + 2);
        lua_rawset(L, saved);
      });
    }
    lua_pushvalue(L, fresh);
    set_raw_field(L, new_values, module.name);
    lua_pushvalue(L, lua_isnil(L, saved) ? fresh : saved);
    set_raw_field(L, loaded, module.name);
  });
  if (failure) std::rethrow_exception(failure);
}

/// Returns those that ran to their end. One may now need what is new in a later one, so each has a second
/// try.
std::vector<ModuleRecord> run_all(Realm& realm, std::vector<ModuleRecord> waiting, ScratchTable& values,
                                  LoadReport& report) {
  std::vector<ModuleRecord> done;
  const std::string last = waiting.back().name;
  for (const bool is_last_try : {false, true}) {
    for (const ModuleRecord& module : std::exchange(waiting, {})) {
      try {
        run_again(*realm.runtime, module, values);
        done.push_back(module);
      } catch (const ScriptError& error) {
        // A file that does not compile is no patch to load into.
        if (is_lack_of_memory(error) || !realm.catalog.file(module.file).failure.empty()) throw;
        const Problem& cause = error.problems().front();
        if (!is_last_try && module.name != last) {
          waiting.push_back(module);
          continue;
        }
        report_dropped(report,
                       {Code::module_failed, "", module.file, cause.file == module.file ? cause.line : 0,
                        fmt::format("the new functions and fields of {}, which was required during play and "
                                    "cannot run again: {}",
                                    module.file, cause.message),
                        "require it at the top level, or make them in a migration"});
      }
    }
  }
  return done;
}

/// No load gives them their values, so they get back those that they had before the runs. May raise.
void put_back_transient_globals(lua_State* L, ScratchTable& before) {
  before.push(L);
  const int globals = push_registry(L, Registry::globals);
  for_each_entry(L, push_registry(L, Registry::transient), [&] {
    lua_pushvalue(L, -2);
    lua_pushvalue(L, -1);
    lua_rawget(L, globals - 1);
    lua_rawset(L, globals);
  });
}

bool may_read_play(const SavedState& state, const SourceFile& file) {
  const FileSyntax syntax = file.syntax();
  return std::ranges::any_of(globals_read_by_top_level(syntax), [&](std::string_view name) {
    return name == "require" || name == "_G" || state.graph.find_slot(state.root(root::globals), name);
  });
}

/// Saved functions have those already, so the new run's values go into them.
void fill_new_locals(SavedState& state, const Roots& cells, Present& present, const LoadReport& report) {
  std::vector<Problem> problems;
  for (const auto& [label, cell] : cells) {
    if (const NodeId made = state.root(label); made != no_node) {
      present.partners.set(made, present.partners[cell.node()]);
      continue;
    }
    const std::string file(root::file_of_local(label));
    const auto failure = std::ranges::find(report.problems, file, &Problem::file);
    problems.push_back(
        {Code::upvalue_missing, "", file, 0,
         fmt::format("saved functions now use the local {}, which running that module again did not make{}",
                     label, failure == report.problems.end() ? "" : " (" + failure->message + ")"),
         "require the module at the top level"});
  }
  if (!problems.empty()) throw Error(std::move(problems));
}

}  // namespace

void run_changed_modules(StagedState& staged, LoadSite& site, const nlohmann::json& patch,
                         LoadReport& report) {
  if (staged.changed_modules.empty()) return;
  Realm& realm = *staged.realm;
  Runtime& runtime = *realm.runtime;
  SavedState& state = staged.saved();
  StateFiller& filler = staged.filler();
  const HeapHeadroom headroom(runtime.vm.heap());
  staged.read_back();
  const Roots new_locals = std::exchange(filler.new_locals, {});
  for (const auto& entry : new_locals) state.roots.erase(entry.first);

  const Random random = site.random();
  std::optional<HostUndo> host_undo(site.options());
  runtime.is_muted = true;
  const std::shared_ptr<void> unmute(nullptr, [&](void*) { runtime.is_muted = false; });
  ScratchTable globals(realm.L());
  protect(realm.L(), [&](lua_State* L) {
    globals.push(L);
    copy_entries(L, push_registry(L, Registry::globals), 1);
  });
  rehearse_loaded(runtime, patch);

  NewRuns runs;
  protect(realm.L(), [&](lua_State* L) { runtime.vm.stamps().catch_up(L); });
  runs.last_old_stamp = runtime.vm.stamps().last();
  const Random before_runs = site.random();
  BootNotes& notes = runtime.boot_notes;
  notes.has_read_clock = notes.has_read_outside = false;
  ScratchTable values(realm.L());
  runs.modules = run_all(realm, staged.changed_modules, values, report);
  runs.is_repeatable = site.random().words == before_runs.words && !notes.has_read_clock &&
                       !notes.has_read_outside &&
                       std::ranges::none_of(runs.modules, [&](const ModuleRecord& module) {
                         return may_read_play(state, *runtime.program->file(module.file));
                       });

  protect(realm.L(), [&](lua_State* L) { put_back_transient_globals(L, globals); });
  const CollectorPause pause(realm.L());
  protect(
      realm.L(), [&](lua_State* L) { values.push(L); }, 0, 1);
  {
    const std::shared_ptr<void> pop(nullptr, [&](void*) { lua_pop(realm.L(), 1); });
    runs.captured = realm.capture(runs.graph, Reach::everything, 1);
  }
  runs.values = runs.captured.extras[0];
  // A host's own state has taken the second run for one of play's.
  for (const ModuleRecord& module : runs.modules) {
    if (!state.record.code.repeated_files.contains(module.file))
      runs.captured.origins.repeated_files.erase(module.file);
  }
  runs.pins = Pins::find(runs.captured.origins, std::exchange(notes.pinned_globals, {}),
                         std::exchange(notes.pinned_tables, {}));
  host_undo.reset();
  site.set_moment(runtime.world.tick, random);

  Merged merged = merge_late_modules(state, filler.stamps, runs, staged.source(),
                                     {.removed = staged.merge_terms().removed}, report);
  if (!merged.refusals.empty()) throw Error(std::move(merged.refusals));
  std::ranges::move(merged.lacks, std::back_inserter(staged.lacks));
  Present present{std::move(runs.graph), std::move(runs.captured.origins), std::move(merged.partners),
                  std::move(merged.is_imported), false};
  fill_new_locals(state, new_locals, present, report);
  filler.load_again(present, report);
}

}  // namespace moonstate::detail
