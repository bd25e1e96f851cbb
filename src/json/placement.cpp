#include "json/placement.hpp"

#include <simdjson.h>

#include <algorithm>
#include <utility>

#include "base/hash.hpp"
#include "graph/content.hpp"

namespace moonstate::detail {
namespace {

/// The deepest that one edge nests (an object, `$pairs`, a pair), and the room that a reference needs.
constexpr std::size_t deepest_edge = 3;
constexpr std::size_t reference_room = 8;

/// As an Edge, with its child; a key has the count of slots plus its slot.
struct Link {
  NodeId parent;
  std::uint32_t slot;
  NodeId child;
};

enum class Via { item, field, tag };

template <typename Visit>
void for_each_edge(const Graph& graph, NodeId id, Visit visit) {
  const auto slots = graph.slots(id);
  const auto keys = graph.keys(id);
  const auto count = static_cast<std::uint32_t>(slots.size());
  const auto items = static_cast<std::uint32_t>(slots.size() - keys.size());
  for (std::uint32_t slot = 0; slot < items; ++slot) {
    if (slots[slot].is_node()) visit(Link{id, slot, slots[slot].node()}, Via::item);
  }
  for (std::uint32_t slot = items; slot < count; ++slot) {
    const Datum key = keys[slot - items];
    if (key.is_node()) visit(Link{id, count + slot, key.node()}, Via::field);
    if (slots[slot].is_node())
      visit(Link{id, slot, slots[slot].node()}, key.is(Kind::tag) ? Via::tag : Via::field);
  }
}

}  // namespace

bool is_member_name(const Graph& graph, Datum key) {
  return key.is(Kind::tag) || (key.is(Kind::string) && simdjson::validate_utf8(graph.text(key)));
}

std::string array_hash(const Graph& graph, Datum array) {
  Hash hash;
  for (const Datum item : graph.items(array.node())) {
    // Whole floats count as integers, which is how jq may have left them; a table counts as any other.
    if (item.is(Kind::integer) || item.is(Kind::number)) {
      hash.add(std::bit_cast<std::uint64_t>(item.is(Kind::number) ? item.number()
                                                                  : static_cast<double>(item.integer())));
    } else {
      hash.add(item.is_node() ? 0 : content_hash(graph, item, 0));
    }
  }
  return hex_word(hash.value());
}

Traversal traverse(const Graph& graph) {
  Traversal result;
  result.order.reserve(graph.size());
  result.flags.resize(graph.size());
  std::vector<NodeId> behind_tags = {graph.root.node()};
  // Marks the nodes of finished tiers, whose homes no later array may claim.
  constexpr std::uint8_t settled = 8;
  const auto reach = [&](NodeId child, Via via) {
    std::uint8_t& flags = result.flags[child];
    if ((flags & Traversal::reached) == 0) {
      flags = Traversal::reached;
      result.order.push_back(child);
    } else {
      flags |= Traversal::shared;
      result.any_shared = true;
    }
    if (via == Via::item && (flags & settled) == 0) flags |= Traversal::in_array;
  };
  for (std::size_t next = 0; !behind_tags.empty();) {
    const std::size_t tier_start = next;
    for (const NodeId child : std::exchange(behind_tags, {})) reach(child, Via::tag);
    for (std::size_t level_end = next; next < result.order.size(); ++next) {
      if (next == level_end) {
        ++result.depth;
        level_end = result.order.size();
      }
      for_each_edge(graph, result.order[next], [&](Link edge, Via via) {
        if (via == Via::tag) {
          behind_tags.push_back(edge.child);
        } else {
          reach(edge.child, via);
        }
      });
    }
    if (behind_tags.empty()) break;
    for (std::size_t i = tier_start; i < next; ++i) result.flags[result.order[i]] |= settled;
  }
  return result;
}

Placement::Placement(const Graph& graph, const Traversal& traversal, int nesting) : graph_(graph) {
  const std::size_t deepest = static_cast<std::size_t>(nesting) - reference_room;
  if (!traversal.any_shared && traversal.depth * deepest_edge <= deepest) return;
  homes_.resize(graph.size());
  find_homes(traversal, deepest);
  give_ids(traversal);
}

bool Placement::is_plain_edge(const Home& home) const {
  if (home.slot >= graph_.slots(home.parent).size()) return false;
  if (home.slot < graph_.items(home.parent).size()) return true;
  const Datum key = graph_.slot_key(home.parent, home.slot);
  return key.is(Kind::string) && is_member_name(graph_, key);
}

void Placement::find_homes(const Traversal& traversal, std::size_t deepest) {
  std::vector<NodeId> queue = {graph_.root.node()};
  std::vector<Link> waiting_for_array;
  std::vector<Link> behind_tags;
  homes_[queue[0]].depth = 1;
  const auto settle = [&](Link edge) {
    Home& home = homes_[edge.child];
    if (home.depth != 0) return;
    home.parent = edge.parent;
    home.slot = edge.slot;
    const bool item = edge.slot < graph_.items(edge.parent).size();
    const bool tag =
        edge.slot < graph_.slots(edge.parent).size() && graph_.slot_key(edge.parent, edge.slot).is(Kind::tag);
    // An array may yet need an id, and with it an object around its items.
    const std::size_t depth = homes_[edge.parent].depth + (item                         ? 2
                                                           : tag || is_plain_edge(home) ? 1
                                                                                        : deepest_edge);
    home.flattened = depth > deepest;
    home.depth = static_cast<std::uint16_t>(home.flattened ? 3 : depth);
    if (home.flattened) flattened_.push_back(edge.child);
    queue.push_back(edge.child);
  };
  const auto offer = [&](Link edge, Via via) {
    if (via != Via::item && (traversal.flags[edge.child] & Traversal::in_array) != 0) {
      waiting_for_array.push_back(edge);
    } else {
      settle(edge);
    }
  };
  for (std::size_t next = 0, waited = 0;;) {
    if (next < queue.size()) {
      for_each_edge(graph_, queue[next++], [&](Link edge, Via via) {
        if (via == Via::tag) {
          behind_tags.push_back(edge);
        } else {
          offer(edge, via);
        }
      });
    } else if (waited < waiting_for_array.size()) {
      // Any array that holds it lies inside it.
      settle(waiting_for_array[waited++]);
    } else if (!behind_tags.empty()) {
      for (const Link edge : std::exchange(behind_tags, {})) offer(edge, Via::tag);
    } else {
      return;
    }
  }
}

void Placement::give_ids(const Traversal& traversal) {
  const auto is_shared = [&](NodeId id) { return (traversal.flags[id] & Traversal::shared) != 0; };
  // An array is named by the steps to it from the nearest node that can carry an id and cannot be shifted.
  const auto can_anchor = [&](NodeId id) {
    const Home& home = homes_[id];
    if (home.parent == no_node || home.flattened || !is_plain_edge(home)) return true;
    return !is_array(graph_, id) && (is_shared(id) || home.slot < graph_.items(home.parent).size());
  };
  for (const NodeId id : traversal.order) {
    if (!is_shared(id) && !homes_[id].flattened) continue;
    NodeId anchor = id;
    while (!can_anchor(anchor)) anchor = homes_[anchor].parent;
    homes_[anchor].id = 1;
  }
  std::uint32_t last = 0;
  for (const NodeId id : traversal.order) {
    if (homes_[id].id != 0) homes_[id].id = ++last;
  }
}

}  // namespace moonstate::detail
