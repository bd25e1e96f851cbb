#include "upgrade/name/comparison.hpp"

#include <algorithm>

#include "graph/content.hpp"

namespace moonstate::detail {

Comparison::Comparison(const Graph& graph, const Origins& origins, const Baseline& baseline)
    : graph_(graph), boot_(baseline.graph()), opaque_(origins.opaque), first_(origins.first) {
  boots_.reserve(origins.stamps.size());
  for (const std::uint64_t stamp : origins.stamps) boots_.push_back(baseline.find(stamp));
}

bool Comparison::is_same(Datum now, Datum then) const {
  if (!now.is_node() || !then.is_node()) return same_scalar(graph_, now, boot_, then);
  if (boot_of(now.node()) != no_node) return boot_of(now.node()) == then.node();
  const Datum name = graph_.get(now, Tag::name);
  return !name.is_nil() && same_scalar(graph_, name, boot_, boot_.get(then, Tag::name));
}

Comparison::Changes Comparison::changes_of(NodeId table) const {
  const NodeId boot = boot_of(table);
  Changes changes;
  if (opaque_.contains(table)) return changes;
  changes.has_new_items = !std::ranges::equal(graph_.items(table), boot_.items(boot),
                                              [&](Datum now, Datum then) { return is_same(now, then); });
  const std::size_t first_field = boot_.items(boot).size();
  const auto old_keys = boot_.keys(boot);
  std::vector<bool> is_kept(old_keys.size());
  std::unordered_map<NodeId, std::size_t> object_slots;
  for (std::size_t i = 0; i < old_keys.size(); ++i) {
    if (old_keys[i].is_node()) object_slots[old_keys[i].node()] = first_field + i;
  }
  for (std::size_t i = 0; i < graph_.keys(table).size(); ++i) {
    const Field field{graph_.keys(table)[i], graph_.values(table)[i]};
    std::optional<std::size_t> slot = boot_.find_slot(boot, graph_, field.key);
    if (const auto found = object_slots.find(field.key.is_node() ? boot_of(field.key.node()) : no_node);
        found != object_slots.end())
      slot = found->second;
    // What was an item goes with the old sequence.
    const bool was_field = slot && *slot >= first_field;
    if (was_field) is_kept[*slot - first_field] = true;
    if (!was_field || !is_same(field.value, boot_.slots(boot)[*slot])) changes.fields.push_back(field);
  }
  for (std::size_t i = 0; i < old_keys.size(); ++i) {
    if (!is_kept[i] && !graph_.find_slot(table, boot_, old_keys[i])) changes.cleared.push_back(old_keys[i]);
  }
  return changes;
}

bool Comparison::has_same_keys(NodeId table) const {
  const ShapeId shape = graph_.shape(table);
  const NodeId boot = boot_of(table);
  if (shape >= same_shapes_.size()) same_shapes_.resize(graph_.shape_count(), ~ShapeId{0});
  if (same_shapes_[shape] == boot_.shape(boot)) return true;
  const bool is_same_shape =
      std::ranges::equal(graph_.keys(table), boot_.keys(boot),
                         [&](Datum now, Datum then) { return same_scalar(graph_, now, boot_, then); });
  if (is_same_shape) same_shapes_[shape] = boot_.shape(boot);
  return is_same_shape;
}

bool Comparison::has_changed(NodeId id) const {
  const Datum now = Datum::of_node(id);
  const Datum then = Datum::of_node(boot_of(id));
  if (graph_.is_table(id)) {
    const auto slots = graph_.slots(id);
    if (slots.size() != boot_.slots(then.node()).size()) return !opaque_.contains(id);
    if (!has_same_keys(id)) return !changes_of(id).is_empty();
    return !std::ranges::equal(slots, boot_.slots(then.node()), [&](Datum ours, Datum theirs) {
      return ours.is_node() || ours.is(Kind::string) ? is_same(ours, theirs) : ours == theirs;
    });
  }
  if (graph_.has(id, Tag::cell)) return !is_same(graph_.get(now, Tag::cell), boot_.get(then, Tag::cell));
  return graph_.has(id, Tag::type) &&
         !same_tree(graph_, graph_.get(now, Tag::data), boot_, boot_.get(then, Tag::data));
}

}  // namespace moonstate::detail
