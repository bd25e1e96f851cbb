#include "persist/names.hpp"

#include <algorithm>

#include "snapshot/expect.hpp"
#include "snapshot/path.hpp"

namespace moonstate::detail {
namespace {

/// A longer name starts with the name of its parent, so that the names of a chain share their steps.
constexpr std::uint32_t longest_flat_name = 24;

bool is_row_slot(const Graph& graph, const Baseline::Edge& edge) {
  return edge.slot < graph.items(edge.parent).size() || graph.slot_key(edge.parent, edge.slot).is_node();
}

}  // namespace

Row& Names::row(NodeId table, bool of_entries) {
  return rows_.try_emplace({table, of_entries}, graph_, table, of_entries).first->second;
}

/// Nil for the step from a cell to its value.
Datum Names::write_step(Graph& out, NodeId id) {
  const Baseline::Edge& edge = baseline_.edge(id);
  const Datum key = graph_.slot_key(edge.parent, edge.slot);
  if (is_row_slot(graph_, edge))
    return row(edge.parent, key.is_node()).write_step(out, edge.slot, edge.is_key);
  if (key == Tag::cell) return {};
  if (key == Tag::meta) return out.add_record({{out.intern("metatable"), Datum::of_boolean(true)}});
  const Datum own = out.adopt(graph_, key);
  return graph_.is_table(edge.parent) ? own : out.add_record({{out.intern("upvalue"), own}});
}

Datum Names::write(Graph& out, NodeId id) {
  std::vector<NodeId> deep;
  NodeId at = id;
  for (; baseline_.edge(at).depth > longest_flat_name && !links_.contains(at); at = baseline_.edge(at).parent)
    deep.push_back(at);
  Datum name;
  if (const auto link = links_.find(at); link != links_.end()) {
    name = link->second;
  } else {
    std::vector<Datum> steps;
    for (; baseline_.edge(at).parent != no_node; at = baseline_.edge(at).parent) {
      if (const Datum step = write_step(out, at); !step.is_nil()) steps.push_back(step);
    }
    steps.push_back(out.intern(baseline_.label_of_root(at)));
    std::ranges::reverse(steps);
    name = steps.size() == 1 ? steps[0] : out.add_list(steps);
  }
  for (; !deep.empty(); deep.pop_back()) {
    if (const Datum step = write_step(out, deep.back()); !step.is_nil())
      name = out.add_list(std::array{name, step});
    links_[deep.back()] = name;
  }
  return name;
}

std::string Names::label(NodeId id) const {
  if (baseline_.edge(id).depth > longest_flat_name)
    return fmt::format("#{}", baseline_.origins().stamp(id) >> 24);
  std::string label;
  for (; baseline_.edge(id).parent != no_node; id = baseline_.edge(id).parent) {
    const Baseline::Edge& edge = baseline_.edge(id);
    label.insert(0, (edge.is_key ? step_to_key : step_to)(graph_, edge.parent, edge.slot));
  }
  std::ranges::replace(label, '<', '(');
  std::ranges::replace(label, '>', ')');
  return baseline_.label_of_root(id) + label;
}

bool Names::has_row_step(NodeId id) const {
  if (baseline_.edge(id).depth > longest_flat_name) return true;
  for (; baseline_.edge(id).parent != no_node; id = baseline_.edge(id).parent) {
    if (is_row_slot(graph_, baseline_.edge(id))) return true;
  }
  return false;
}

Names::Found Names::through_cell(Found at) const {
  if (at.node == no_node || !graph_.has(at.node, Tag::cell)) return at;
  const Datum value = graph_.slots(at.node)[0];
  return {value.is_node() && baseline_.role(value.node()) != Baseline::Role::none ? value.node() : no_node};
}

Names::Found Names::follow(Found at, const Graph& from, Datum step) {
  at = through_cell(at);
  if (at.node == no_node) return at;
  const Datum upvalue = from.get(step, "upvalue");
  if (graph_.is_table(at.node) != upvalue.is_nil()) return {};
  const bool is_key = !from.get(step, "key").is_nil();
  std::optional<std::size_t> slot;
  bool is_unsure = false;
  if (!step.is_node() || !upvalue.is_nil()) {
    slot = graph_.find_slot(at.node, from, step.is_node() ? upvalue : step);
  } else if (!from.get(step, "metatable").is_nil()) {
    slot = graph_.find_slot(at.node, graph_, Tag::meta);
  } else {
    slot = row(at.node, is_key || !from.get(step, "entry").is_nil()).find(from, step, is_unsure);
  }
  if (!slot) return {no_node, is_unsure};
  const Datum next = is_key ? graph_.slot_key(at.node, *slot) : graph_.slots(at.node)[*slot];
  return {next.is_node() && baseline_.role(next.node()) != Baseline::Role::none ? next.node() : no_node};
}

Names::Found Names::find(const Graph& from, Datum name) {
  std::vector<Datum> links;
  for (; name.is_node() && !found_.contains(name.node()); name = from.items(name.node())[0]) {
    if (expect_list(from, name, "a name").empty() || links.size() > from.size())
      fail("the save is invalid: a name has no root");
    links.push_back(name);
  }
  Found at =
      name.is_node() ? found_[name.node()] : Found{baseline_.root(expect_text(from, name, "a name's root"))};
  for (; !links.empty(); links.pop_back()) {
    for (const Datum step : from.items(links.back().node()).subspan(1)) at = follow(at, from, step);
    found_[links.back().node()] = at;
  }
  return at;
}

}  // namespace moonstate::detail
