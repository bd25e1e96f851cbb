#include "merge/chance.hpp"

#include "base/hash.hpp"
#include "graph/content.hpp"

namespace moonstate::detail {

Chance::Chance(const Baseline& boot, std::span<const std::shared_ptr<const Baseline>> others) : boot_(&boot) {
  for (const auto& other : others) compare(*other);
}

std::uint64_t Chance::place_of(NodeId holder, Datum key, bool is_of_children) const {
  return Hash().add(holder).add(is_of_children ? 1U : 0U).add(content_hash(boot_->graph(), key, 0)).value();
}

bool Chance::decides(NodeId holder, Datum key) const {
  if (is_absent_[holder]) return true;
  return !places_.empty() && (places_.contains(place_of(holder, key, false)) ||
                              places_.contains(place_of(parents_[holder], key, true)));
}

void Chance::compare(const Baseline& other) {
  const Graph& own = boot_->graph();
  const Graph& theirs = other.graph();
  NodeLinks counterparts;
  std::vector<NodeId> queue;
  const auto meet = [&](NodeId id, NodeId counterpart, NodeId parent) {
    if (counterpart == no_node || counterparts[id] != no_node) return;
    counterparts.set(id, counterpart);
    if (parents_[id] == no_node) parents_.set(id, parent);
    queue.push_back(id);
  };
  for (const auto& [label, value] : boot_->roots()) meet(value.node(), other.root(label), no_node);
  const std::size_t root_count = queue.size();
  // NOLINTNEXTLINE(*-loop-convert): it grows meanwhile.
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const NodeId id = queue[next];
    bool is_shaped = own.slots(id).size() != theirs.slots(counterparts[id]).size();
    for (std::size_t slot = 0; slot < own.slots(id).size(); ++slot) {
      const Datum key = own.slot_key(id, slot);
      const Datum value = own.slots(id)[slot];
      const bool is_keyed_by_object = key.is_node() && !is_shaped;
      const Datum counterpart =
          is_keyed_by_object ? theirs.slots(counterparts[id])[slot] : theirs.at(counterparts[id], own, key);
      // Variables and fields that only stand side by side are no siblings.
      const NodeId family = next >= root_count && own.is_table(id) ? id : no_node;
      if (value.is_node() && counterpart.is_node()) meet(value.node(), counterpart.node(), family);
      const bool is_same = value.is_node() && counterpart.is_node()
                               ? boot_->rank_of(value.node()) == other.rank_of(counterpart.node())
                               : same_scalar(own, value, theirs, counterpart);
      if (is_same) continue;
      is_shaped = is_shaped || counterpart.is_nil() || slot < own.items(id).size();
      places_.insert(place_of(id, key, false));
      if (parents_[id] != no_node) places_.insert(place_of(parents_[id], key, true));
    }
    if (is_shaped) is_shaped_.set(id, true);
  }
  for (NodeId id = 0; id < own.size(); ++id) {
    if (counterparts[id] != no_node) continue;
    is_absent_.set(id, true);
    is_shaped_.set(id, true);
  }
}

}  // namespace moonstate::detail
