#include "realm/crossing/module_view.hpp"

#include <algorithm>

#include "document/keys.hpp"
#include "graph/content.hpp"
#include "graph/importer.hpp"
#include "graph/walk.hpp"
#include "merge/origin.hpp"

namespace moonstate::detail {
namespace {

std::uint64_t stamp_at(lua_State* L, int index) {
  const bool has_one = lua_istable(L, index) || (lua_isfunction(L, index) && lua_iscfunction(L, index) == 0);
  return has_one ? Vm::of(L).stamps().of(lua_topointer(L, index)) : 0;
}

/// Pushes, by the modules' names, their values and their origins; and then the globals that hold what they
/// made.
void push_modules(lua_State* L, const std::set<std::string>& files,
                  const std::function<bool(std::uint64_t)>& counts) {
  enum : std::uint8_t { values = 1, origins, globals, loaded };
  for (int table = values; table <= globals; ++table) lua_newtable(L);
  if (files.empty()) return;
  push_registry(L, Registry::loaded);
  for_each_entry(L, push_registry(L, Registry::modules), [&] {
    const int record = lua_gettop(L);
    if (!lua_istable(L, record)) return;
    raw_field(L, record, key::file);
    const std::string_view file = text_at(L, -1);
    if (std::ranges::find(files, file) == files.end()) return;
    const std::string_view name = text_at(L, record - 1);
    raw_field(L, loaded, name);
    set_raw_field(L, values, name);
    raw_field(L, record, key::origin);
    set_raw_field(L, origins, name);
  });
  for_each_entry(L, push_registry(L, Registry::globals), [&] {
    if (lua_type(L, -2) == LUA_TSTRING && counts(stamp_at(L, -1))) set_raw_field(L, globals, text_at(L, -2));
  });
  lua_settop(L, globals);
}

std::string label_of_module(std::string_view name) { return "(module) " + std::string(name); }
std::string label_of_global(std::string_view name) { return "(global) " + std::string(name); }

}  // namespace

Makers::Makers(Realm& realm) {
  std::vector<ModuleSpans::Span> spans;
  protect(realm.L(), [&](lua_State* L) {
    const int loaded = push_registry(L, Registry::loaded);
    for_each_entry(L, push_registry(L, Registry::modules), [&] {
      const int record = lua_gettop(L);
      if (!lua_istable(L, record)) return;
      for (const std::string_view member : {key::file, key::first, key::last}) raw_field(L, record, member);
      if (raw_field(L, record, key::script) != LUA_TNIL &&
          raw_field(L, loaded, text_at(L, record - 1)) == LUA_TNIL)
        return void(private_files_.emplace(text_at(L, record + 1)));
      spans.push_back({stamp_at(L, record + 2), stamp_at(L, record + 3)});
      modules_[spans.back().first] = {std::string(text_at(L, record - 1)),
                                      std::string(text_at(L, record + 1))};
    });
  });
  spans_ = ModuleSpans(spans);
  modules_.erase(0);
}

const Makers::Module* Makers::of(std::uint64_t stamp) const {
  const std::uint64_t maker = spans_.maker_of(stamp);
  const auto found = maker == 0 ? modules_.end() : modules_.find(maker);
  return found == modules_.end() ? nullptr : &found->second;
}

std::set<std::string> Makers::files() const {
  std::set<std::string> all;
  for (const auto& entry : modules_) all.insert(entry.second.file);
  return all;
}

ModuleView::ModuleView(Realm& realm, const Makers& makers, int count, const std::set<std::string>& files) {
  constexpr int module_tables = 3;
  const std::function<bool(std::uint64_t)> counts = [&](std::uint64_t stamp) {
    const Makers::Module* maker = makers.of(stamp);
    return maker != nullptr && files.contains(maker->file);
  };
  protect(
      realm.L(), [&](lua_State* L) { push_modules(L, files, counts); }, 0, module_tables);
  {
    const std::shared_ptr<void> pop(nullptr, [&](void*) { lua_pop(realm.L(), module_tables); });
    captured = realm.capture(graph, Reach::values, count + module_tables);
  }
  // Another state knows such a file only as code, so its locals must go with its functions.
  Origins& origins = captured.origins;
  origins.repeated_files.insert(captured.files_run_by_path.begin(), captured.files_run_by_path.end());
  locals = find_file_locals(graph, origins);
  if (files.empty()) return;

  for (NodeId id = origins.first; id < origins.end(); ++id) {
    if (!counts(origins.stamp(id))) continue;
    is_of_module_.set(id, true);
    ages_.set(id, static_cast<std::uint32_t>(origins.stamp(id)));
  }
  add_boot_contents(*realm.basis, counts);
  for (const auto [name, origin] : graph.entries(captured.extras[static_cast<std::size_t>(count) + 1])) {
    const Recalled recalled = recall(graph, was_, origin);
    if (recalled.value.is_node()) roots_[label_of_module(graph.text(name))] = recalled.value;
    for (const auto [global, value] : recalled.globals) {
      if (value.is_node()) roots_[label_of_global(graph.text(global))] = value;
    }
  }
  roots_.insert(locals.begin(), locals.end());
}

void ModuleView::add_boot_contents(const Basis& basis, const std::function<bool(std::uint64_t)>& counts) {
  const Baseline& baseline = *basis.baseline;
  const Graph& boot = baseline.graph();
  const auto is_own = [&](Datum value) {
    return value.is_node() && counts(Stamp::of_rank(baseline.rank_of(value.node())));
  };
  Importer importer(graph, boot);
  importer.is_opaque = [&](NodeId id) { return baseline.rank_of(id) != 0 && !is_own(Datum::of_node(id)); };
  std::vector<std::pair<NodeId, NodeId>> present;
  for (NodeId id = 0; id < captured.origins.end(); ++id) {
    const NodeId then = baseline.node_of(Stamp::rank(captured.origins.stamp(id)));
    if (then == no_node) continue;
    importer.link(then, id);
    if (is_of_module_[id]) present.emplace_back(id, then);
  }
  for (const auto& [id, then] : present) {
    was_.set(id, graph.add_node());
    importer.fill(was_[id], then);
  }
  for (const auto& [label, spell] :
       {std::pair(root::loaded, &label_of_module), {root::globals, &label_of_global}}) {
    for (const auto [name, value] :
         baseline.root(label) == no_node ? std::vector<Field>() : boot.fields(baseline.root(label))) {
      if (name.is(Kind::string) && is_own(value)) roots_[spell(boot.text(name))] = importer.take(value);
    }
  }
  importer.finish();
  // Those that play has let go of still lead to others.
  for (const auto& [id, then] : importer.added) {
    if (is_own(Datum::of_node(then))) was_.set(id, id);
  }
}

bool ModuleView::explains(std::span<const Datum> values) const {
  Walk made(graph);
  for (const auto& entry : roots_) made.reach(entry.second);
  made.visit_each([&](NodeId id) {
    if (was_[id] != no_node) for_each_child(graph, was_[id], [&](Edge, NodeId child) { made.reach(child); });
  });
  bool is_explained = true;
  Walk walk(graph);
  for (const Datum value : values) walk.reach(value);
  walk.visit_each([&](NodeId id) {
    is_explained = is_explained && (!is_of_module_[id] || made.has_reached(id));
    for_each_child(graph, id, [&](Edge, NodeId child) { walk.reach(child); });
  });
  return is_explained;
}

bool ModuleView::has_changed(NodeId id) const {
  const NodeId then = was_[id];
  if (then == no_node) return true;
  if (graph.has(id, Tag::type)) return !same_tree(graph, Datum::of_node(id), graph, Datum::of_node(then));
  const auto same = [&](Datum a, Datum b) {
    const Datum name = graph.get(a, Tag::name);
    return a == b || same_scalar(graph, a, graph, b) ||
           (!name.is_nil() && same_scalar(graph, name, graph, graph.get(b, Tag::name)));
  };
  return !std::ranges::equal(graph.slots(id), graph.slots(then), same) ||
         !std::ranges::equal(graph.keys(id), graph.keys(then), same);
}

}  // namespace moonstate::detail
