#include "merge/saved_state.hpp"

#include <algorithm>

#include "document/keys.hpp"
#include "document/sections.hpp"
#include "graph/content.hpp"
#include "graph/expect.hpp"

namespace moonstate::detail {

SavedState::SavedState(WholeState whole, CodeCatalog* catalog, LoadTerms terms)
    : WholeState(std::move(whole)), functions(graph, catalog, std::move(terms)) {
  for (const auto& [label, value] : roots) {
    if (root::is_local(label) != is_cell(graph, value) || (!root::is_local(label) && !is_table(graph, value)))
      fail_invalid("a root of its baseline is of the wrong kind");
    is_file_local.set(value.node(), root::is_local(label));
  }
}

NodeId SavedState::root(std::string_view label) const {
  const auto entry = roots.find(label);
  return entry == roots.end() ? no_node : entry->second.node();
}

NodeId SavedState::table_at_root(std::string_view label) {
  if (root(label) == no_node) roots.emplace(label, graph.add_record({}));
  return expect_table(graph, Datum::of_node(root(label)), label);
}

void SavedState::detach(NodeId id) {
  if (was[id] == id) was.set(id, graph.copy_node(id));
}

void SavedState::set_entries(NodeId id, std::span<const Field> entries) {
  detach(id);
  graph.set_entries(id, entries);
}

void SavedState::set_former_entries(NodeId id, std::span<const Field> entries) {
  detach(id);
  if (was[id] == no_node) was.set(id, graph.add_node());
  graph.set_entries(was[id], entries);
}

bool SavedState::has_same_name(Datum a, Datum b) const {
  const Datum name = graph.get(a, Tag::name);
  return !name.is_nil() && same_scalar(graph, name, graph, graph.get(b, Tag::name));
}

bool SavedState::has_changed(NodeId id) const {
  const NodeId then = was[id];
  if (then == id || then == no_node || graph.has(id, Tag::fn)) return false;
  if (graph.has(id, Tag::type))
    return !same_tree(graph, graph.get(Datum::of_node(id), Tag::data), graph,
                      graph.get(Datum::of_node(then), Tag::data));
  const auto same = [&](Datum a, Datum b) { return is_same(a, b); };
  return !std::ranges::equal(graph.slots(id), graph.slots(then), same) ||
         !std::ranges::equal(graph.keys(id), graph.keys(then), same);
}

void SavedState::reach_roots(Walk& walk, bool with_shelved) const {
  for (const auto& [label, value] : roots) {
    if (with_shelved || !root::is_out_of_sight(label)) walk.reach(value);
  }
  walk.reach(record.tasks);
  walk.reach(record.value);
}

std::vector<NodeId> SavedState::list_nodes() const {
  std::vector<NodeId> nodes;
  Walk walk(graph);
  reach_roots(walk, true);
  walk.visit_each([&](NodeId id) {
    nodes.push_back(id);
    for_each_child(graph, id, [&](Edge, NodeId child) { walk.reach(child); });
    if (was[id] != no_node) walk.reach(was[id]);
  });
  return nodes;
}

void SavedState::set_paths() {
  set_sections(graph, self, roots);
  graph.set_entries(self.node(), std::array{Field{Tag::changes, {}}, Field{Tag::tasks, record.tasks}});
}

}  // namespace moonstate::detail
