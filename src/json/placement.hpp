#pragma once

#include "graph/graph.hpp"

namespace moonstate::detail {

/// The nodes that the root reaches, in canonical order: breadth first, with whatever lies behind a tag
/// after all that does not. The writer and the reader agree on it however the text was reordered.
struct Traversal {
  std::vector<NodeId> order;
  /// By node: whether several places refer to it, and whether an array slot of its own tier is one.
  std::vector<std::uint8_t> flags;
  bool any_shared = false;
  /// How many edges the longest of the shortest paths has.
  std::size_t depth = 0;

  static constexpr std::uint8_t reached = 1;
  static constexpr std::uint8_t shared = 2;
  static constexpr std::uint8_t in_array = 4;
};

Traversal traverse(const Graph& graph);

/// Where each node is written out, and how the other places refer to it.
class Placement {
 public:
  struct Home {
    NodeId parent = no_node;
    /// The slot in the parent; for a key that is an object, the count of slots plus the key's slot.
    std::uint32_t slot = 0;
    /// What references call it; 0 where they do not.
    std::uint32_t id = 0;
    std::uint16_t depth = 0;
    /// Too deep to nest, so written in the document's `deep` object.
    bool flattened = false;
  };

  Placement(const Graph& graph, const Traversal& traversal, int nesting);

  /// A tree that is shallow enough needs no homes: each node stands where it is met.
  bool is_tree() const { return homes_.empty(); }
  const Home& home(NodeId id) const { return homes_[id]; }
  const std::vector<NodeId>& flattened() const { return flattened_; }

 private:
  void find_homes(const Traversal& traversal, std::size_t deepest);
  void give_ids(const Traversal& traversal);
  bool is_plain_edge(const Home& home) const;

  const Graph& graph_;
  std::vector<Home> homes_;
  std::vector<NodeId> flattened_;
};

/// Whether a node is written as a JSON array, which has no room for an id.
inline bool is_array(const Graph& graph, NodeId id) { return graph.shape(id) == Graph::list_shape; }

/// Whether a key can be the name of a JSON member.
bool is_member_name(const Graph& graph, Datum key);

/// What a reference keeps of an array that stands in another array, to find it again after an edit.
std::string array_hash(const Graph& graph, Datum array);

}  // namespace moonstate::detail
