#include "upgrade/identity/name_writer.hpp"

#include <algorithm>

#include "base/hash.hpp"
#include "graph/content.hpp"
#include "graph/path.hpp"
#include "upgrade/identity/item_step.hpp"

namespace moonstate::detail {
namespace {

bool leads_to_item(const Graph& graph, const Edge& edge) {
  return edge.slot < graph.items(edge.parent).size() || graph.slot_key(edge.parent, edge.slot).is_node();
}

}  // namespace

/// Nil for the step from a cell to its value.
Datum NameWriter::write_step(Graph& out, const Edge& edge) {
  const Datum key = graph_.slot_key(edge.parent, edge.slot);
  if (leads_to_item(graph_, edge)) {
    ItemList& list = lists_.of(edge.parent, key.is_node());
    return write_item_step(out, list, edge.slot - list.first_slot(), edge.is_key);
  }
  if (key == Tag::cell) return {};
  if (key == Tag::meta) return out.add_record({{out.intern("metatable"), Datum::of_boolean(true)}});
  const Datum own = out.adopt(graph_, key);
  return graph_.is_table(edge.parent) ? own : out.add_record({{out.intern("upvalue"), own}});
}

Datum NameWriter::write_flat(Graph& out, NodeId id, Datum last_step, bool notes_passing) {
  std::vector<Datum> steps;
  if (!last_step.is_nil()) steps.push_back(last_step);
  for (; baseline_.edge(id).parent != no_node; id = baseline_.edge(id).parent) {
    const Datum step = write_step(out, baseline_.edge(id));
    if (!step.is_nil()) steps.push_back(step);
    if (notes_passing && identity_of(out, step).key.is_nil()) passed_.insert(id);
  }
  roots_.insert(id);
  steps.push_back(out.intern(baseline_.label_of_root(id)));
  std::ranges::reverse(steps);
  return steps.size() == 1 ? steps[0] : out.add_list(steps);
}

Datum NameWriter::write_through(Graph& out, Edge last) {
  return write_flat(out, last.parent, write_step(out, last), false);
}

Datum NameWriter::write(Graph& out, NodeId id) {
  std::vector<NodeId> deep;
  NodeId at = id;
  for (; baseline_.depth(at) > longest_flat_name && !long_names_.contains(at); at = baseline_.edge(at).parent)
    deep.push_back(at);
  const auto known = long_names_.find(at);
  Datum name = known != long_names_.end() ? known->second : write_flat(out, at, {}, true);
  for (; !deep.empty(); deep.pop_back()) {
    if (const Datum step = write_step(out, baseline_.edge(deep.back())); !step.is_nil())
      name = out.add_list(std::array{name, step});
    long_names_[deep.back()] = name;
  }
  return name;
}

std::string NameWriter::label(NodeId id) const {
  if (baseline_.depth(id) > longest_flat_name) return fmt::format("#{}", baseline_.origins().stamp(id) >> 24);
  std::string label;
  for (; baseline_.edge(id).parent != no_node; id = baseline_.edge(id).parent) {
    const Edge& edge = baseline_.edge(id);
    label.insert(0, (edge.is_key ? step_to_key : step_to)(graph_, edge.parent, edge.slot));
  }
  std::ranges::replace(label, '<', '(');
  std::ranges::replace(label, '>', ')');
  return baseline_.label_of_root(id) + label;
}

NameWriter::Steps NameWriter::steps_to(NodeId id) const {
  if (baseline_.depth(id) > longest_flat_name) return Steps::places;
  Steps steps = Steps::keys;
  for (; baseline_.edge(id).parent != no_node; id = baseline_.edge(id).parent) {
    const Datum key = graph_.slot_key(baseline_.edge(id).parent, baseline_.edge(id).slot);
    if (key.is(Kind::string) || key.is(Kind::tag)) continue;
    if (!leads_to_item(graph_, baseline_.edge(id)) ||
        !identity_of(graph_, Datum::of_node(id)).value.is(Kind::string))
      return Steps::places;
    steps = Steps::identities;
  }
  return steps;
}

bool NameWriter::has_item_step(NodeId id) const {
  if (baseline_.depth(id) > longest_flat_name) return true;
  for (; baseline_.edge(id).parent != no_node; id = baseline_.edge(id).parent) {
    if (leads_to_item(graph_, baseline_.edge(id))) return true;
  }
  return false;
}

}  // namespace moonstate::detail
