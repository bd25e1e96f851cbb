#include "document/sections.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/printable.hpp"
#include "document/keys.hpp"

namespace moonstate::detail {
namespace {

void add_state_sections(const Graph& graph, Datum state, const std::string& name, std::vector<Section>& all) {
  const auto add = [&](std::string_view part, Datum value, bool is_of_code = false) {
    if (!value.is_nil()) all.push_back({{name, fmt::format(".<{}>", printable(part))}, value, is_of_code});
  };
  all.push_back({{name}, graph.get(state, key::globals)});
  for (const std::string_view part : {key::shared, key::kept, key::value}) add(part, graph.get(state, part));
  const std::vector<Field> roots = graph.entries(graph.get(state, "sections"));
  // What scripts can name comes before what only moonstate can, so that it gives the paths.
  const auto add_roots = [&](bool is_ours) {
    for (const auto [label, value] : roots) {
      if (graph.text_or_empty(label).starts_with('(') == is_ours)
        add(graph.text_or_empty(label), value, true);
    }
  };
  add_roots(false);
  for (const auto [label, change] : graph.entries(graph.get(state, Tag::changes))) {
    if (label.is(Kind::string)) add(graph.text(label), change, true);
  }
  add("tasks", graph.get(state, Tag::tasks));
  add_roots(true);
  add("boot", graph.get(state, Tag::boot), true);
}

}  // namespace

void set_sections(Graph& graph, Datum state, const Roots& roots) {
  Roots sections;
  for (const auto& [label, value] : roots) {
    if (label == root::globals || label == root::shared || label == root::kept) continue;
    sections[label.substr(label.starts_with(root::host_prefix) ? root::host_prefix.size() : 0)] = value;
    if (label != root::loaded) continue;
    for (const auto [name, module] : graph.entries(value)) {
      if (name.is(Kind::string) && module.is_node()) sections.emplace(graph.text(name), module);
    }
  }
  std::vector<Field> fields;
  for (const auto& [label, value] : sections) fields.push_back({graph.add_string(label), value});
  graph.set(state, "sections", graph.add_record(std::move(fields)));
}

std::vector<Section> sections_of(const Graph& graph) {
  std::vector<Section> all;
  if (!graph.root.is_node()) return all;
  if (const Datum states = graph.get(graph.root, key::states); states.is_node()) {
    std::map<std::string, int> seen;
    for (const Datum state : graph.items(states.node())) {
      const Datum given = graph.get(state, key::name);
      const std::string name = given.is(Kind::string) ? printable(graph.text(given)) : "?";
      const int copy = ++seen[name];
      add_state_sections(graph, state,
                         copy == 1 ? fmt::format(".{}", name) : fmt::format(".{}#{}", name, copy), all);
    }
  }
  for (const auto [member, value] : graph.fields(graph.root.node())) {
    const std::string name = member.is(Kind::string) ? printable(graph.text(member)) : "states";
    if (name == "states" || name == "format" || name == "outline" || name == "trail") continue;
    const bool plain = name == "value" || name == "data";
    all.push_back({{plain ? fmt::format(".{}", name) : fmt::format(".<{}>", name)}, value});
  }
  return all;
}

void PathFinder::find_edges() {
  sections_ = sections_of(graph_);
  edges_.resize(graph_.size());
  Walk walk(graph_);
  // A closure leads to its file's locals and its environment, which have better paths of their own.
  std::vector<NodeId> closures;
  const auto follow = [&](Edge edge, NodeId child) {
    if (!walk.reach(child)) return;
    edges_[child] = edge;
    heads_.set(child, heads_[edge.parent] == no_node ? child : heads_[edge.parent]);
  };
  const auto spread = [&](bool enters_closures) {
    walk.visit_each([&](NodeId id) {
      if (!enters_closures && graph_.has(id, Tag::fn)) return closures.push_back(id);
      for_each_child(graph_, id, follow);
    });
  };
  for (std::uint32_t section = 0; section < sections_.size(); ++section) {
    if (!walk.reach(sections_[section].value)) continue;
    const NodeId start = sections_[section].value.node();
    edges_[start] = Edge{no_node, section};
    if (sections_[section].steps.size() > 1) heads_.set(start, start);
    spread(false);
  }
  for (const NodeId closure : closures) {
    for_each_child(graph_, closure, follow);
  }
  spread(true);
}

NodeId PathFinder::head_of(NodeId target) {
  if (edges_.empty()) find_edges();
  return heads_[target];
}

std::string PathFinder::path_to(NodeId target) {
  if (edges_.empty()) find_edges();
  if (target >= edges_.size() || !edges_[target]) return "";
  const std::size_t most_steps = ++paths_given_ <= 20 ? SIZE_MAX : 60;
  std::vector<std::string> steps;
  Edge edge = edges_[target].value();
  for (; edge.parent != no_node && steps.size() < most_steps; edge = edges_[edge.parent].value())
    steps.push_back((edge.is_key ? step_to_key : step_to)(graph_, edge.parent, edge.slot));
  if (edge.parent == no_node) {
    steps.insert(steps.end(), sections_[edge.slot].steps.rbegin(), sections_[edge.slot].steps.rend());
  } else {
    steps.emplace_back(".<more>");
  }
  std::ranges::reverse(steps);
  return join_path(steps);
}

}  // namespace moonstate::detail
