#include "realm/roots.hpp"

#include <fmt/format.h>

#include "script/library/plain_globals.hpp"
#include "script/modules/modules.hpp"
#include "script/runtime.hpp"
#include "script/tasks/waits.hpp"

namespace moonstate::detail {
namespace {

std::uint64_t stamp_at(lua_State* L, int index) {
  return lua_istable(L, index) ? Vm::of(L).stamps().of(lua_topointer(L, index)) : 0;
}

void find_module_spans(lua_State* L, std::vector<ModuleSpans::Span>& spans) {
  const int loaded = push_registry(L, Registry::loaded);
  // The base is older than the environments, which are made last.
  spans.push_back(
      {1, stamp_at(L, push_registry(
                          L, Runtime::of(L).has_plain_globals() ? Registry::base : Registry::module_env))});
  for_each_entry(L, push_registry(L, Registry::modules), [&] {
    const int record = lua_gettop(L);
    if (!lua_istable(L, record)) return;
    if (raw_field(L, record, "script") != LUA_TNIL &&
        raw_field(L, loaded, text_at(L, record - 1)) == LUA_TNIL)
      return;
    raw_field(L, record, "first");
    raw_field(L, record, "last");
    spans.push_back({stamp_at(L, -2), stamp_at(L, -1)});
  });
  lua_settop(L, loaded - 1);
}

/// The globals that may hold a class that a module made. `capture_from_roots` keeps those that do.
void find_global_classes(lua_State* L, const Inspector& inspector, StateRoots& roots) {
  for_each_entry(L, push_registry(L, Registry::globals), [&] {
    const int value = lua_gettop(L);
    if (lua_type(L, -2) != LUA_TSTRING || !lua_istable(L, value) ||
        raw_field(L, value, "__index") == LUA_TNIL)
      return;
    const Raw table = inspector.at(value);
    roots.starts[fmt::format("{}{}", class_root_prefix, text_at(L, value - 1))] = {Root::Kind::global_class,
                                                                                   table};
  });
}

}  // namespace

void find_roots(lua_State* L, const Inspector& inspector, Reach reach, StateRoots& roots) {
  using enum Root::Kind;
  const auto add = [&](std::string_view label, StateRoots::Start start) {
    roots.starts[std::string(label)] = start;
  };
  const auto kept = [&](Registry table) { return inspector.at(push_registry(L, table)); };
  roots.heap_bytes = heap_size(L);
  find_module_spans(L, roots.module_spans);
  for_each_entry(L, push_registry(L, Registry::transient), [&] { roots.transient.emplace(text_at(L, -2)); });
  for_each_entry(L, push_registry(L, Registry::runs), [&] {
    roots.files_run_by_path.emplace(text_at(L, -2));
    // Another state knows such a file only as code, so its locals must go with its functions.
    if (reach == Reach::modules || static_cast<FileRuns>(lua_tointeger(L, -1)) == FileRuns::repeated)
      roots.repeated_files.emplace(text_at(L, -2));
  });
  if (reach == Reach::value) {
    for (const auto& [label, table] :
         {std::pair(globals_root, Registry::globals), {loaded_root, Registry::loaded}})
      add(label, {.kind = data, .value = kept(table), .is_opaque = true});
    return;
  }
  const bool is_plain = Runtime::of(L).has_plain_globals();
  if (is_plain) {
    find_library_globals(L, roots.transient);
    add(hidden_root, {library, kept(Registry::hidden)});
  } else {
    for_each_entry(L, push_registry(L, Registry::file_envs), [&] {
      add(text_at(L, -2), {script, inspector.at(-1), true, true});
    });
  }
  if (!is_plain || reach == Reach::modules)
    add("(module globals)", {library, kept(Registry::module_env), true});
  if (reach == Reach::everything) {
    add(globals_root, {data, kept(Registry::globals), true, true, is_plain});
    push_task_list(L);
    roots.tasks = inspector.at(-1);
    if (lua_istable(L, push_registry(L, Registry::kept))) add(kept_root, {data, inspector.at(-1)});
  } else {
    find_global_classes(L, inspector, roots);
  }
  for_each_entry(L, push_registry(L, Registry::stand_ins), [&] { roots.stand_ins = inspector.at(-3); });
  add(shared_root, {data, kept(Registry::shared)});
  for (const auto& [label, table] : {std::pair("(base)", Registry::base),
                                     {loaded_root, Registry::loaded},
                                     {modules_root, Registry::modules},
                                     {transient_root, Registry::transient}}) {
    add(label, {library, kept(table)});
  }
  for (const auto& [label, table] : {std::pair(walks_root, Registry::walks),
                                     {lent_root, Registry::lent},
                                     {borrowed_root, Registry::borrowed}}) {
    if (reach == Reach::everything) add(label, {library, kept(table)});
  }
  for_each_entry(L, push_registry(L, Registry::loaded), [&] {
    if (lua_type(L, -2) == LUA_TSTRING && !roots.starts.contains(text_at(L, -2)))
      add(text_at(L, -2), {library, inspector.at(-1)});
  });
  lua_pushliteral(L, "");
  if (lua_getmetatable(L, -1) != 0) add("(strings)", {library, inspector.at(-1)});
}

void capture_from_roots(Capture& capture, const StateRoots& roots, StateCapture& result) {
  result.module_spans = ModuleSpans(roots.module_spans);
  capture.begin(roots.heap_bytes);
  for (const auto& [label, start] : roots.starts) {
    if (start.kind == Root::Kind::global_class &&
        result.module_spans.maker_of(capture.stamp_of(start.value)) == 0)
      continue;
    const Datum value = start.is_opaque ? capture.add_opaque(start.value)
                        : start.is_bare
                            ? capture.add_bare(start.value, start.has_transients ? &roots.transient : nullptr,
                                               start.keeps_metatable)
                            : capture.add(start.value);
    result.roots[label] = {start.kind, value};
  }
  result.tasks = capture.add(roots.tasks);
  result.stand_ins = capture.add(roots.stand_ins);
  result.extra = capture.add(roots.extra);
  capture.finish();
  result.origins = std::move(capture.origins);
  result.origins.repeated_files = roots.repeated_files;
  result.files_run_by_path = roots.files_run_by_path;
}

}  // namespace moonstate::detail
