#include "realm/roots.hpp"

#include "document/keys.hpp"
#include "script/library/plain_globals.hpp"
#include "script/modules/modules.hpp"
#include "script/runtime.hpp"
#include "script/tasks/waits.hpp"

namespace moonstate::detail {
namespace {

using StartKind = StateRoots::Start::Kind;

void add_start(StateRoots& roots, std::string_view label, Raw value, StartKind kind = StartKind::table) {
  roots.starts[std::string(label)] = {value, kind};
}

void find_environments(lua_State* L, const Inspector& inspector, StateRoots& roots) {
  const bool is_plain = Runtime::of(L).has_plain_globals();
  const auto kind = roots.reach == Reach::values ? StartKind::opaque
                    : is_plain                   ? StartKind::plain_globals
                                                 : StartKind::environment;
  add_start(roots, root::globals, inspector.at(push_registry(L, Registry::globals)), kind);
  if (is_plain) return;
  add_start(roots, root::module_globals, inspector.at(push_registry(L, Registry::module_env)), kind);
  for_each_entry(L, push_registry(L, Registry::file_envs),
                 [&] { add_start(roots, text_at(L, -2), inspector.at(-1), kind); });
}

}  // namespace

void find_roots(lua_State* L, const Inspector& inspector, const StateTraits& traits, StateRoots& roots) {
  luaL_checkstack(L, 2 * LUA_MINSTACK, nullptr);
  const auto add = [&](std::string_view label, Registry table) {
    if (lua_istable(L, push_registry(L, table))) add_start(roots, label, inspector.at(-1));
    lua_pop(L, 1);
  };
  for_each_entry(L, push_registry(L, Registry::runs), [&] {
    roots.files_run_by_path.emplace(text_at(L, -2));
    if (static_cast<FileRuns>(lua_tointeger(L, -1)) == FileRuns::repeated)
      roots.repeated_files.emplace(text_at(L, -2));
  });
  find_environments(L, inspector, roots);
  if (roots.reach == Reach::values) return;

  roots.heap_bytes = heap_size(L);
  for_each_entry(L, push_registry(L, Registry::transient), [&] { roots.transient.emplace(text_at(L, -2)); });
  if (Runtime::of(L).has_plain_globals()) {
    find_library_globals(L, roots.transient);
    add(root::hidden, Registry::hidden);
  }
  if (Runtime::of(L).vm.is_adopted()) {
    add(root::held, Registry::held);
    add(root::engine, Registry::engine);
  }
  for (const auto& [label, table] : {std::pair(root::shared, Registry::shared),
                                     {root::kept, Registry::kept},
                                     {root::transient, Registry::transient},
                                     {root::walks, Registry::walks},
                                     {root::lent, Registry::lent},
                                     {root::borrowed, Registry::borrowed},
                                     {root::modules, Registry::modules},
                                     {root::dormant, Registry::dormant},
                                     {root::stand_ins, Registry::stand_ins}}) {
    if (roots.reach == Reach::everything || !root::is_out_of_sight(label)) add(label, table);
  }
  for (const HostTable& host : traits.host_tables) {
    if (!traits.is_external(host)) add_start(roots, std::string(root::host_prefix) + host.name, host.table);
  }
  push_task_list(L);
  roots.tasks = inspector.at(-1);
}

void capture_from_roots(Capture& capture, const Graph& graph, const StateRoots& roots, StateCapture& result) {
  capture.begin(roots.heap_bytes, roots.reach != Reach::values);
  for (const auto& [label, start] : roots.starts) {
    result.roots[label] =
        start.kind == StartKind::table ? capture.add(start.value)
        : start.kind == StartKind::opaque
            ? capture.add_opaque(start.value)
            : capture.add_bare(start.value, &roots.transient, start.kind == StartKind::plain_globals);
  }
  result.tasks = capture.add(roots.tasks);
  for (const Raw extra : roots.extras) result.extras.push_back(capture.add(extra));
  capture.finish();
  Origins& origins = result.origins = std::move(capture.origins);
  origins.repeated_files = roots.repeated_files;
  result.files_run_by_path = roots.files_run_by_path;
  if (result.tasks.is_nil() || capture.has_digest()) return;
  // The list and its entries are only structure.
  origins.stamps[result.tasks.node() - origins.first] = 0;
  for (const Datum entry : graph.items(result.tasks.node())) origins.stamps[entry.node() - origins.first] = 0;
}

}  // namespace moonstate::detail
