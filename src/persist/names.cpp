#include "persist/names.hpp"

#include <algorithm>

#include "common/hash.hpp"
#include "snapshot/expect.hpp"
#include "snapshot/path.hpp"

namespace moonstate::detail {
namespace {

bool is_row_slot(const Graph& graph, const Baseline::Edge& edge) {
  return edge.slot < graph.items(edge.parent).size() || graph.slot_key(edge.parent, edge.slot).is_node();
}

}  // namespace

Row& Names::row(NodeId table, bool of_entries) {
  return rows_.try_emplace({table, of_entries}, baseline_, table, of_entries).first->second;
}

/// Nil for the step from a cell to its value.
Datum Names::write_step(Graph& out, const Baseline::Edge& edge) {
  const Datum key = graph_.slot_key(edge.parent, edge.slot);
  if (is_row_slot(graph_, edge))
    return row(edge.parent, key.is_node()).write_step(out, edge.slot, edge.is_key);
  if (key == Tag::cell) return {};
  if (key == Tag::meta) return out.add_record({{out.intern("metatable"), Datum::of_boolean(true)}});
  const Datum own = out.adopt(graph_, key);
  return graph_.is_table(edge.parent) ? own : out.add_record({{out.intern("upvalue"), own}});
}

Datum Names::write_flat(Graph& out, NodeId id, Datum last_step, bool notes_passing) {
  std::vector<Datum> steps;
  if (!last_step.is_nil()) steps.push_back(last_step);
  for (; baseline_.edge(id).parent != no_node; id = baseline_.edge(id).parent) {
    const Datum step = write_step(out, baseline_.edge(id));
    if (!step.is_nil()) steps.push_back(step);
    if (notes_passing && identity_of(out, step).key.is_nil()) passed_.insert(id);
  }
  steps.push_back(out.intern(baseline_.label_of_root(id)));
  std::ranges::reverse(steps);
  return steps.size() == 1 ? steps[0] : out.add_list(steps);
}

Datum Names::write_through(Graph& out, Baseline::Edge last) {
  return write_flat(out, last.parent, write_step(out, last), false);
}

Datum Names::write(Graph& out, NodeId id) {
  std::vector<NodeId> deep;
  NodeId at = id;
  for (; baseline_.edge(at).depth > longest_flat_name && !links_.contains(at); at = baseline_.edge(at).parent)
    deep.push_back(at);
  const auto link = links_.find(at);
  Datum name = link != links_.end() ? link->second : write_flat(out, at, {}, true);
  for (; !deep.empty(); deep.pop_back()) {
    if (const Datum step = write_step(out, baseline_.edge(deep.back())); !step.is_nil())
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
  if (const auto redirected = redirects_.find(at.trail); redirected != redirects_.end())
    return redirected->second;
  if (at.node == no_node || !graph_.has(at.node, Tag::cell)) return at;
  const Datum value = graph_.slots(at.node)[0];
  at.node = value.is_node() && baseline_.role(value.node()) != Baseline::Role::none ? value.node() : no_node;
  return at;
}

Names::Found Names::follow(NodeId parent, const Graph& from, Datum step) {
  const Datum upvalue = from.get(step, "upvalue");
  if (graph_.is_table(parent) != upvalue.is_nil()) return {};
  const bool is_key = !from.get(step, "key").is_nil();
  std::optional<std::size_t> slot;
  bool is_unsure = false;
  if (!step.is_node() || !upvalue.is_nil()) {
    slot = graph_.find_slot(parent, from, step.is_node() ? upvalue : step);
  } else if (!from.get(step, "metatable").is_nil()) {
    slot = graph_.find_slot(parent, graph_, Tag::meta);
  } else {
    slot = row(parent, is_key || !from.get(step, "entry").is_nil()).find(from, step, is_unsure);
  }
  if (!slot) return {no_node, is_unsure};
  const Datum next = is_key ? graph_.slot_key(parent, *slot) : graph_.slots(parent)[*slot];
  return {next.is_node() && baseline_.role(next.node()) != Baseline::Role::none ? next.node() : no_node};
}

Names::Found Names::find(const Graph& from, Datum name) {
  std::vector<Datum> links;
  for (; name.is_node() && !found_.contains(name.node()); name = from.items(name.node())[0]) {
    if (expect_list(from, name, "a name").empty() || links.size() > from.size())
      fail("the save is invalid: a name has no root");
    links.push_back(name);
  }
  Found at = name.is_node() ? found_[name.node()]
                            : Found{baseline_.root(expect_text(from, name, "a name's root")), false,
                                    content_hash(from, name, 0)};
  for (; !links.empty(); links.pop_back()) {
    for (const Datum step : from.items(links.back().node()).subspan(1)) {
      const std::uint64_t trail = Hash().add(at.trail).add(content_hash(from, step, 1)).value();
      at = through_cell(at);
      if (at.node != no_node) at = follow(at.node, from, step);
      if (const auto cell = cell_redirects_.find(trail); cell != cell_redirects_.end()) at = cell->second;
      at.trail = trail;
    }
    found_[links.back().node()] = at;
  }
  return at;
}

void Names::redirect(const Graph& from, Datum name, bool is_cell, Found to) {
  to.trail = find(from, name).trail;
  (is_cell ? cell_redirects_ : redirects_)[to.trail] = to;
  found_ = {};
}

}  // namespace moonstate::detail
