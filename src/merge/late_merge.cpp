#include "merge/late_merge.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "document/keys.hpp"
#include "document/sections.hpp"
#include "graph/content.hpp"
#include "graph/path.hpp"

namespace moonstate::detail {
namespace {

/// The roots of the new runs alone: their values, globals, locals and records, with those of what they have
/// required.
Roots find_new_roots(const SavedState& state, NewRuns& runs) {
  Graph& graph = runs.graph;
  const Origins& origins = runs.captured.origins;
  const auto whole = [&](std::string_view label) { return runs.captured.roots.find(label)->second; };
  std::vector<Field> records, values, globals;
  for (const auto [name, record] : graph.fields(whole(root::modules).node())) {
    if (!record.is_node() || origins.stamp(record.node()) <= runs.last_old_stamp) continue;
    const std::string own(graph.text_or_empty(name));
    const Datum value = graph.get(runs.values, own);
    const bool was_known = !state.graph.get(Datum::of_node(state.root(root::modules)), own).is_nil();
    if (was_known && value.is_nil()) continue;
    records.push_back({name, record});
    values.push_back({name, was_known ? value : graph.get(whole(root::loaded), own)});
    for (const Field& global : graph.entries(graph.get(graph.get(record, key::origin), key::globals)))
      globals.push_back({global.key, graph.at(whole(root::globals).node(), graph, global.key)});
  }
  Roots roots = find_file_locals(graph, origins, runs.last_old_stamp);
  for (const auto& [label, entries] :
       {std::pair(root::modules, &records), {root::loaded, &values}, {root::globals, &globals}}) {
    const Datum table = roots[std::string(label)] = graph.add_record({});
    graph.set_entries(table.node(), *entries);
  }
  return roots;
}

NodeLinks find_new_objects(const NewRuns& runs, const Roots& roots) {
  NodeLinks objects;
  Walk walk(runs.graph);
  for (const auto& [label, value] : roots) {
    if (label != root::modules) walk.reach(value);
  }
  walk.visit_each([&](NodeId id) {
    objects.set(id, id);
    for_each_child(runs.graph, id, [&](Edge, NodeId child) {
      if (runs.captured.origins.stamp(child) > runs.last_old_stamp) walk.reach(child);
    });
  });
  return objects;
}

/// Of the saved state, only what those modules made counts as boot's.
NodeLinks find_old_objects(const SavedState& state, std::span<const ModuleRecord> modules) {
  std::set<std::uint64_t> makers;
  for (const ModuleRecord& module : modules) {
    const Datum first = state.graph.get(module.record, key::first);
    if (module.source.empty() && first.is_node()) makers.insert(state.maker_of(first.node()));
  }
  makers.erase(0);
  NodeLinks was;
  for (NodeId id = 0; !makers.empty() && id < state.graph.size(); ++id) {
    if (makers.contains(state.maker_of(id))) was.set(id, state.was[id]);
  }
  return was;
}

/// An origin has only what its module made. What a run writes into older tables is undone, so it is reported.
void report_outer_writes(SavedState& state, const NewRuns& runs,
                         std::span<const std::pair<NodeId, NodeId>> old_objects, const SourceChange& source,
                         LoadReport& report) {
  constexpr int depth = 3;
  NodeMap<bool> is_record;
  for (const auto& [label, value] : state.roots) is_record.set(value.node(), label != root::shared);
  state.set_paths();
  PathFinder paths(state.graph);
  for (const auto& [present, saved] : old_objects) {
    if (is_record[saved] || state.was[saved] != no_node || !runs.graph.is_table(present)) continue;
    for (const auto [key, value] : runs.graph.entries(Datum::of_node(present))) {
      const bool is_new = value.is_node() ? runs.captured.origins.stamp(value.node()) > runs.last_old_stamp
                                          : source.has_name(runs.graph.text_or_empty(key));
      const Datum before = state.graph.at(saved, runs.graph, key);
      if (!is_new || key.is_node() ||
          content_hash(runs.graph, value, depth) == content_hash(state.graph, before, depth))
        continue;
      const std::string path = paths.path_to(saved);
      if (!path.empty() && path.find("<(") == std::string::npos)
        report.not_arrived.push_back(path + step_for_key(runs.graph, key) +
                                     ": a module that play required writes it, and has run already");
    }
  }
}

}  // namespace

std::vector<std::pair<NodeId, NodeId>> find_saved_objects(const SavedState& state,
                                                          const NodeMap<std::uint64_t>& stamps,
                                                          const Origins& origins) {
  std::unordered_map<std::uint64_t, NodeId> by_stamp;
  for (NodeId id = 0; id < state.graph.size(); ++id) {
    if (stamps[id] != 0) by_stamp.emplace(stamps[id], id);
  }
  std::vector<std::pair<NodeId, NodeId>> objects;
  for (NodeId id = origins.first; id < origins.end(); ++id) {
    if (const auto found = by_stamp.find(origins.stamp(id)); found != by_stamp.end())
      objects.emplace_back(id, found->second);
  }
  return objects;
}

Merged merge_late_modules(SavedState& state, const NodeMap<std::uint64_t>& stamps, NewRuns& runs,
                          const SourceChange& source, const MergeTerms& terms, LoadReport& report) {
  const Roots roots = find_new_roots(state, runs);
  const NodeLinks new_objects = find_new_objects(runs, roots);
  const NodeId loaded = state.table_at_root(root::loaded);
  const NodeId globals = state.table_at_root(root::globals);
  for (const auto& entry : state.roots) state.detach(entry.second.node());
  NodeLinks of_boot = std::exchange(state.was, find_old_objects(state, runs.modules));
  std::vector<Field> old_values, old_globals;
  for (const ModuleRecord& module : runs.modules) {
    if (module.source.empty())
      old_values.push_back(
          {state.graph.intern(module.name), state.graph.get(Datum::of_node(of_boot[loaded]), module.name)});
  }
  for (const Field& global : runs.graph.fields(roots.find(root::globals)->second.node())) {
    const Datum was = old_values.empty() ? Datum() : state.graph.at(of_boot[globals], runs.graph, global.key);
    if (!was.is_nil()) old_globals.push_back({state.graph.adopt(runs.graph, global.key), was});
  }
  state.set_former_entries(loaded, old_values);
  state.set_former_entries(globals, old_globals);
  recall_modules(state, runs.modules);

  const Chance no_chance;
  const NewBoot boot{{runs.graph, roots, &new_objects},
                     runs.captured.origins,
                     runs.pins,
                     no_chance,
                     runs.is_repeatable,
                     find_saved_objects(state, stamps, runs.captured.origins)};
  report_outer_writes(state, runs, boot.old_objects, source, report);
  Merged merged = merge(state, boot, source, terms, report);
  // The objects that it has been loaded into stay, since scripts have seen those.
  NodeLinks partners;
  for (NodeId id = 0; id < state.graph.size(); ++id) {
    if (merged.is_imported[id]) partners.set(id, merged.partners[id]);
  }
  for (const auto& [present, saved] : boot.old_objects) partners.set(saved, present);
  merged.partners = std::move(partners);
  state.was = std::move(of_boot);
  std::vector<Field> transient = runs.graph.entries(runs.captured.roots.find(root::transient)->second);
  for (Field& name : transient) name = {state.graph.adopt(runs.graph, name.key), Datum::of_boolean(true)};
  state.set_entries(state.table_at_root(root::transient), transient);
  // A module's markers tell what it made, and most of that is as old as they are.
  for (const ModuleRecord& module : runs.modules) {
    const Datum record = state.graph.get(Datum::of_node(state.root(root::modules)), module.name);
    for (const std::string_view marker : {key::first, key::last}) {
      if (record.is_node()) state.graph.set(record, marker, state.graph.get(module.record, marker));
    }
    if (module.source.empty()) forget_origin(state, module);
  }
  return merged;
}

NodeLinks absorb(SavedState& state, const NodeMap<std::uint64_t>& stamps, const Graph& graph,
                 const StateCapture& captured) {
  Importer importer(state.graph, graph);
  std::vector<std::pair<NodeId, NodeId>> objects = find_saved_objects(state, stamps, captured.origins);
  for (const auto& [present, saved] : objects) importer.link(present, saved);
  for (const auto& [present, saved] : objects) {
    state.detach(saved);
    importer.fill(saved, present);
  }
  for (const auto& [label, value] : captured.roots) state.roots[label] = importer.take(value);
  for (const auto& [label, cell] : find_file_locals(graph, captured.origins)) {
    state.is_file_local.set(state.roots.try_emplace(label, importer.take(cell)).first->second.node(), true);
  }
  state.record.tasks = importer.take(captured.tasks);
  for (const Datum extra : captured.extras) importer.take(extra);
  importer.finish();
  for (const auto& [saved, present] : importer.added) objects.emplace_back(present, saved);
  std::ranges::sort(objects, {}, [&](const auto& entry) { return captured.origins.stamp(entry.first); });
  NodeLinks partners;
  state.graph.births.assign(state.graph.size(), {});
  std::uint32_t rank = 0;
  for (const auto& [present, saved] : objects) {
    if (captured.origins.stamp(present) == 0) continue;
    partners.set(saved, present);
    state.graph.births[saved].rank = ++rank;
    if (const FunctionCode* code = captured.origins.code_of(present)) state.functions.settle(saved, *code);
  }
  return partners;
}

}  // namespace moonstate::detail
