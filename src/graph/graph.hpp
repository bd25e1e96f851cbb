#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/table_layout.hpp"
#include "graph/datum.hpp"
#include "graph/node_map.hpp"

namespace moonstate::detail {

using ShapeId = std::uint32_t;

/// When an object was made, relative to the others of its graph.
struct Birth {
  /// From 1; 0 where the order does not matter.
  std::uint32_t rank = 0;
  /// In formats 1 and 2, for an object that boot made but could not name: 1 + how many named objects are
  /// older. Otherwise 0.
  std::uint32_t era = 0;
};

/// A snapshot's contents: a flat graph that knows neither Lua nor JSON.
///
/// Every node is a sequence of items and a set of fields in canonical order; its tags say what it stands
/// for. Nodes with the same keys share a shape, so each distinct set of keys is sorted once.
class Graph {
 public:
  /// The two shapes without keys. They differ so that a host's empty JSON array comes back as one.
  static constexpr ShapeId list_shape = 0;
  static constexpr ShapeId empty_shape = 1;

  Datum root;
  /// By node; may be shorter than `size()`.
  std::vector<Birth> births;

  NodeId size() const { return static_cast<NodeId>(nodes_.size()); }
  std::size_t value_count() const { return values_.size(); }
  /// Also those that no node has any more.
  std::span<const Datum> all_values() const { return values_; }
  ShapeId shape_count() const { return static_cast<ShapeId>(shapes_.size()); }
  ShapeId shape(NodeId id) const { return nodes_[id].shape; }
  Birth birth(NodeId id) const { return id < births.size() ? births[id] : Birth{}; }

  /// Null for a table that is stored in the usual way.
  const TableLayout* layout(NodeId id) const {
    return id < layout_places_.size() && layout_places_[id] != 0 ? &layouts_[layout_places_[id] - 1]
                                                                 : nullptr;
  }
  void set_layout(NodeId id, std::optional<TableLayout> layout);
  bool has_layouts() const { return !layouts_.empty(); }
  /// Whether a table has positive integer keys beyond its items.
  bool has_holes(NodeId id) const;

  std::string_view text(Datum string) const { return {text_.data() + string.offset(), string.size()}; }
  std::span<const Datum> items(NodeId id) const {
    return {values_.data() + nodes_[id].first, nodes_[id].items};
  }
  std::span<const Datum> shape_keys(ShapeId id) const {
    return {keys_.data() + shapes_[id].first, shapes_[id].size};
  }
  std::span<const Datum> keys(NodeId id) const { return shape_keys(shape(id)); }
  /// The values of the fields, in the order of `keys`.
  std::span<const Datum> values(NodeId id) const { return slots(id).subspan(nodes_[id].items); }
  /// The items, then the values of the fields.
  std::span<const Datum> slots(NodeId id) const {
    const Node& node = nodes_[id];
    return {values_.data() + node.first, node.items + shapes_[node.shape].size};
  }
  /// The key of a slot: its position from 1 for an item.
  Datum slot_key(NodeId id, std::size_t slot) const;
  std::vector<Field> fields(NodeId id) const;

  /// The slot that holds a scalar key or a tag of the graph `from`.
  std::optional<std::size_t> find_slot(NodeId id, const Graph& from, Datum key) const;
  std::optional<std::size_t> find_slot(NodeId id, std::string_view key) const;
  /// These give nil where `node` is no node or lacks the key.
  Datum get(Datum node, Tag tag) const {
    const Datum* value = node.is_node() ? find_tag(node.node(), tag) : nullptr;
    return value != nullptr ? *value : Datum();
  }
  Datum get(Datum node, std::string_view key) const;
  /// Nil for a key that is a node.
  Datum at(NodeId id, const Graph& from, Datum key) const {
    const auto slot = find_slot(id, from, key);
    return slot ? slots(id)[*slot] : Datum();
  }
  /// Empty unless the value is a string.
  std::string_view text_or_empty(Datum value) const { return value.is(Kind::string) ? text(value) : ""; }
  /// Each item under its position, and then the fields. None unless the value is a node.
  std::vector<Field> entries(Datum node) const;
  bool has(NodeId id, Tag tag) const { return find_tag(id, tag) != nullptr; }
  /// Whether the node stands for a table, as opposed to a function, a cell, a coroutine or a host object.
  bool is_table(NodeId id) const;

  void reserve(std::size_t nodes, std::size_t values, std::size_t text);
  /// One that can take in the other graph, and be changed, without being copied again to grow.
  Graph copy_with_room_for(const Graph& other) const;
  Datum add_string(std::string_view text);
  /// As `add_string`, but equal texts give one span, which lets keys share a shape.
  Datum intern(std::string_view text);
  /// A scalar of another graph, as one of this.
  Datum adopt(const Graph& from, Datum scalar);
  NodeId add_node();
  /// A new node with the same contents and layout.
  NodeId copy_node(NodeId id);
  /// Adds all the nodes of another graph, in their order. A reference to its node `i` becomes one to
  /// `places[i]`.
  void append(const Graph& other, std::span<const NodeId> places);
  /// Sets or, with nil, removes entries. A key that is a node must be new or be the same node.
  void set_entries(NodeId id, std::span<const Field> entries);
  void set(Datum node, std::string_view key, Datum value) {
    set_entries(node.node(), std::array{Field{intern(key), value}});
  }
  /// Gives a node its contents, again if need be. Keys that are nodes keep their order.
  void define(NodeId id, std::span<const Datum> items, std::span<const Field> fields);
  /// One order in which a shape's keys have arrived: `order[i]` is where its i-th key stood.
  struct Arrival {
    ShapeId shape = empty_shape;
    std::vector<std::uint32_t> order;
  };
  /// These two are `define`, for many nodes with the same keys. The slots are the items, and then the values
  /// in the shape's order.
  const Arrival& arrival_of(std::span<const Field> fields);
  void define_shaped(NodeId id, ShapeId shape, std::span<const Datum> slots) {
    place(id, shape, slots);
    nodes_[id].items -= shapes_[shape].size;
  }
  void define_list(NodeId id, std::span<const Datum> items) { place(id, list_shape, items); }
  void set_slot(NodeId id, std::size_t slot, Datum value) { values_[nodes_[id].first + slot] = value; }
  Datum add_list(std::span<const Datum> items);
  /// Leaves out the fields whose value is nil.
  Datum add_record(std::vector<Field> fields);

 private:
  struct Node {
    ShapeId shape = empty_shape;
    std::uint32_t first = 0;
    std::uint32_t items = 0;
  };
  struct Shape {
    std::uint32_t first = 0;
    std::uint32_t size = 0;
  };
  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  /// Tags come first, and most nodes have none.
  const Datum* find_tag(NodeId id, Tag tag) const {
    const auto all = keys(id);
    for (std::size_t i = 0; i < all.size() && all[i].is(Kind::tag); ++i) {
      if (all[i].tag() == tag) return &values(id)[i];
    }
    return nullptr;
  }
  void place(NodeId id, ShapeId shape, std::span<const Datum> items);
  Arrival sort_keys(std::span<const Field> fields);

  std::vector<Node> nodes_;
  std::vector<Datum> values_;
  std::vector<Datum> keys_;
  std::vector<Shape> shapes_ = {{}, {}};
  std::string text_;
  std::unordered_map<std::string, Datum, TextHash, std::equal_to<>> interned_;
  /// A cache by the hash of the keys; a collision only costs a sort.
  std::vector<Arrival> arrivals_;
  /// By node, from 1; may be shorter than `size()`.
  std::vector<std::uint32_t> layout_places_;
  std::vector<TableLayout> layouts_;
};

/// Later formats add little to a lone value, so it stays readable for older releases where it can.
inline constexpr std::int64_t value_format = 1;
inline constexpr std::int64_t format_version = 3;

/// The fields with which every document starts.
inline std::vector<Field> document_fields(Graph& graph, std::int64_t format = value_format) {
  return {{graph.intern("format"), Datum::of_integer(format)}};
}

using Roots = std::map<std::string, Datum, std::less<>>;
/// A node for some nodes.
using NodeLinks = NodeMap<NodeId, no_node>;

inline bool same_layout(const Graph& left, NodeId a, const Graph& right, NodeId b) {
  const TableLayout* ours = left.layout(a);
  const TableLayout* theirs = right.layout(b);
  return ours == nullptr || theirs == nullptr ? ours == theirs : *ours == *theirs;
}

/// The canonical order of keys: tags, numbers, strings bytewise, false, true, then nodes, which all tie.
int compare_keys(const Graph& left, Datum a, const Graph& right, Datum b);

/// Whether two values that are not nodes are the same, bit for bit.
inline bool same_scalar(const Graph& left, Datum a, const Graph& right, Datum b) {
  return a.is(Kind::string) && b.is(Kind::string) ? left.text(a) == right.text(b) : a == b && !a.is_node();
}

}  // namespace moonstate::detail
