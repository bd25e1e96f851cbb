#include "merge/renaming.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <charconv>
#include <utility>

#include "document/keys.hpp"
#include "graph/content.hpp"
#include "graph/function_name.hpp"
#include "graph/record_id.hpp"
#include "merge/module_records.hpp"
#include "merge/shelving.hpp"

namespace moonstate::detail {
namespace {

template <typename NameNow>
void rename_keys(Graph& graph, NodeId table, NameNow name_now) {
  std::vector<Field> removed, added;
  for (const auto [key, value] : graph.fields(table)) {
    const std::string name = key.is(Kind::string) ? name_now(std::string(graph.text(key))) : "";
    if (!key.is(Kind::string) || name == graph.text(key)) continue;
    removed.push_back({key, {}});
    added.push_back({graph.intern(name), value});
  }
  graph.set_entries(table, removed);
  graph.set_entries(table, added);
}

/// What boot left under a file's own roots, less what lies behind functions.
std::vector<std::pair<NodeId, std::size_t>> list_slots_of_file(const SavedState& state,
                                                               const std::string& file) {
  const Graph& graph = state.graph;
  const SourceTree& today = state.functions.terms().outline->today;
  Walk walk(graph);
  NodeMap<bool> is_foreign;
  NodeMap<bool> is_root;
  for (const auto& entry : state.roots) is_root.set(entry.second.node(), true);
  const Datum own = graph.get(Datum::of_node(state.root(root::loaded)),
                              state.functions.terms().outline->module_of_file(file));
  for (const Field& module : graph.fields(state.root(root::loaded))) {
    if (module.value.is_node() && module.value != own) is_foreign.set(module.value.node(), true);
  }
  const auto reach = [&](Datum value) {
    if (is_table(graph, value) && !is_foreign[value.node()] && !is_root[value.node()]) walk.reach(value);
  };
  reach(own);
  for (const auto& [label, cell] : state.roots) {
    if (root::is_local(label) && root::file_of_local(label) == file) {
      const Datum value = inside_cell(graph, cell);
      // It may file its records in another module's table.
      if (is_table(graph, value) && !is_root[value.node()]) walk.reach(value);
    }
  }
  for (const std::string_view name :
       today.file(file) ? today.file(file)->assigned_globals(true) : std::set<std::string_view>())
    reach(graph.get(Datum::of_node(state.root(root::globals)), name));
  std::vector<std::pair<NodeId, std::size_t>> slots;
  walk.visit_each([&](NodeId id) {
    const NodeId then = state.was[id] == no_node ? id : state.was[id];
    for (std::size_t slot = 0; slot < graph.slots(then).size(); ++slot) {
      if (is_table(graph, graph.slots(then)[slot])) slots.emplace_back(id, slot);
      reach(graph.slots(then)[slot]);
    }
  });
  return slots;
}

/// Has all that refers to one record refer to another, unless that would lose something of play's.
void join_records(SavedState& state, Datum record, Datum into) {
  Graph& graph = state.graph;
  std::vector<NodeId> holders;
  for (const NodeId id : state.list_nodes()) {
    const std::vector<Field> entries = graph.entries(Datum::of_node(id));
    const bool is_key = std::ranges::count(entries, record, &Field::key) != 0;
    if (is_key && std::ranges::count(entries, into, &Field::key) != 0) return;
    const bool is_home = state.was[id] != no_node &&
                         std::ranges::count(graph.slots(state.was[id]), record) != 0 &&
                         std::ranges::count(graph.slots(state.was[id]), into) != 0;
    if (!is_home && (is_key || std::ranges::count(entries, record, &Field::value) != 0))
      holders.push_back(id);
  }
  NodeMap<bool> is_past;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (state.was[id] != no_node && state.was[id] != id) is_past.set(state.was[id], true);
  }
  for (const NodeId id : state.has_changed(record.node()) ? std::vector<NodeId>() : holders) {
    if (is_past[id]) continue;
    state.detach(id);
    std::vector<Datum> items(graph.items(id).begin(), graph.items(id).end());
    std::vector<Field> fields = graph.fields(id);
    std::ranges::replace(items, record, into);
    for (Field& field : fields)
      field = {field.key == record ? into : field.key, field.value == record ? into : field.value};
    graph.define(id, items, fields);
  }
}

/// Keys change last and all at once, since two records may swap theirs.
struct RenamedRecords {
  struct Home {
    NodeId holder;
    Datum key, record;
  };
  /// By a file, and an id or a key.
  std::map<std::string, std::map<std::string, std::vector<Home>>> homes;
  NodeMap<bool> is_renamed;
  std::map<NodeId, Renames::Names> keys;
};

std::map<std::string, std::vector<RenamedRecords::Home>> list_homes(const SavedState& state,
                                                                    const std::string& file) {
  const Graph& graph = state.graph;
  std::map<std::string, std::vector<RenamedRecords::Home>> homes;
  for (const auto& [holder, slot] : list_slots_of_file(state, file)) {
    const NodeId then = state.was[holder] == no_node ? holder : state.was[holder];
    const RenamedRecords::Home home{holder, graph.slot_key(then, slot), graph.slots(then)[slot]};
    const Datum id = identity_of(graph, home.record).value;
    for (const std::string& name :
         std::set{id.is(Kind::integer) ? std::to_string(id.integer()) : std::string(graph.text_or_empty(id)),
                  std::string(graph.text_or_empty(home.key))})
      homes[name].push_back(home);
  }
  return homes;
}

void rename_record(SavedState& state, const std::string& label, const Renames& renames,
                   RenamedRecords& done) {
  const std::string renamed = renames.follow(label).name;
  Graph& graph = state.graph;
  const auto id_in = [](const std::string& name) {
    return name.substr(name.find(Renames::record_mark) + Renames::record_mark.size());
  };
  const std::string from = id_in(label), to = id_in(renamed);
  using Home = RenamedRecords::Home;
  const std::string file = renames.follow(file_of_function(label)).name;
  if (!done.homes.contains(file)) done.homes[file] = list_homes(state, file);
  auto& homes = done.homes[file];
  for (const std::string& name : {from, to})
    std::erase_if(homes[name], [&](const Home& home) { return done.is_renamed[home.record.node()]; });
  const bool is_join = !homes[to].empty() && from != to && !renames.follow(renamed).is_own;
  if (!homes[from].empty() && is_join) return join_records(state, homes[from][0].record, homes[to][0].record);
  for (const Home& home : homes[from]) {
    done.is_renamed.set(home.record.node(), true);
    for (const NodeId id : std::set{home.record.node(), state.was[home.record.node()]}) {
      const Field identity = id == no_node ? Field() : identity_of(graph, Datum::of_node(id));
      std::int64_t number = 0;
      const bool is_number = identity.value.is(Kind::integer) &&
                             std::to_string(identity.value.integer()) == from &&
                             std::from_chars(to.data(), to.data() + to.size(), number).ec == std::errc();
      if (is_number || graph.text_or_empty(identity.value) == from)
        graph.set_entries(
            id, std::array{Field{identity.key, is_number ? Datum::of_integer(number) : graph.intern(to)}});
    }
    if (graph.text_or_empty(home.key) == from) done.keys[home.holder].emplace(from, to);
  }
}

}  // namespace

std::string rename_function(const Graph& graph, NodeId closure, const Renames& renames,
                            const SavedOutline* outline, RenamedFunctions& renamed) {
  const std::string_view name = graph.text_or_empty(graph.get(Datum::of_node(closure), Tag::fn));
  const std::string_view file = file_of_function(name);
  const Datum nth = graph.get(Datum::of_node(closure), Tag::nth);
  const std::string whole =
      nth.is(Kind::integer) ? fmt::format("{}#{}", name, nth.integer()) : std::string(name);
  for (std::size_t end = whole.size(); end > file.size() && end != std::string::npos;
       end = whole.rfind('/', end - 1)) {
    const Renames::Followed followed = renames.follow(whole.substr(0, end));
    if (!followed.is_own) continue;
    const bool is_own = end == whole.size();
    renamed[closure] = {followed.name + std::string(is_own ? "" : name.substr(end)), is_own};
    break;
  }
  // Past a function's 255th constant, only the source has the names of the functions in it.
  const std::string path = renames.follow(file).name;
  const Datum index = graph.get(Datum::of_node(closure), Tag::index);

  if (!renamed.contains(closure) && index.is(Kind::integer) && outline != nullptr &&
      outline->has_changed(path)) {
    const std::vector<FunctionSigns>& olds = outline->program().at(path).functions;
    const bool is_declared = index.bits() < olds.size() && has_lost_its_name(name, olds[index.bits()]);
    const Renames::Followed followed =
        is_declared ? renames.follow(fmt::format("{}:{}", file, declared_name(olds, index.bits())))
                    : Renames::Followed();
    if (followed.is_own) renamed[closure] = {followed.name, true};
  }
  return path + std::string(name.substr(file.size()));
}

void rename_code(SavedState& state, const Renames& renames) {
  if (renames.is_empty()) return add_late_locals(state);
  Graph& graph = state.graph;
  const auto now = [&](const std::string& name) { return renames.follow(name).name; };
  for (const NodeId id : state.list_nodes()) {
    if (graph.has(id, Tag::fn))
      graph.set_entries(id, std::array{Field{Tag::fn, graph.intern(rename_function(
                                                          graph, id, renames, state.functions.terms().outline,
                                                          state.functions.renamed))}});
  }
  if (const Datum outline = outline_in(graph); outline.is_node()) rename_keys(graph, outline.node(), now);
  for (const std::string_view label : {root::loaded, root::modules}) {
    const NodeId table = state.table_at_root(label);
    for (const NodeId id : std::set{table, state.was[table]}) {
      if (id != no_node) rename_keys(graph, id, now);
    }
  }
  for (const Field& module : graph.fields(state.root(root::modules))) {
    const Datum file = graph.get(module.value, key::file);
    if (file.is(Kind::string))
      graph.set(module.value, key::file, graph.intern(now(std::string(graph.text(file)))));
  }
  for (const Datum entry : list_shelved(state)) {
    for (const std::string_view member : {key::script, key::place}) {
      const Datum name = graph.get(entry, member);
      if (name.is(Kind::string) && graph.get(entry, key::holder).is_nil())
        graph.set(entry, member, graph.intern(now(std::string(graph.text(name)))));
    }
  }
  for (const auto& [label, value] : std::exchange(state.roots, {}))
    state.roots.emplace(label.starts_with('(') ? label : now(label), value);
  // The locals of late modules are found through their functions, whose files have today's names by now.
  const Roots of_boot = state.roots;
  add_late_locals(state);
  for (const auto& [label, cell] : Roots(state.roots)) {
    if (of_boot.contains(label) || !renames.follow(label).is_own) continue;
    state.roots.erase(label);
    state.roots.emplace(now(label), cell);
  }
}

void rename_records(SavedState& state, const Renames& renames) {
  RenamedRecords done;
  for (const std::string& record : renames.records()) rename_record(state, record, renames, done);
  for (const auto& entry : done.keys) {
    const auto& names = entry.second;
    for (const NodeId id : std::set{entry.first, state.was[entry.first]}) {
      if (id != no_node)
        rename_keys(state.graph, id,
                    [&](const std::string& name) { return names.contains(name) ? names.at(name) : name; });
    }
  }
}

}  // namespace moonstate::detail
