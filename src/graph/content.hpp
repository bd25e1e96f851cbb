#pragma once

#include <functional>

#include "graph/record_id.hpp"

// Telling records apart by what they hold, whatever graph they are in.
namespace moonstate::detail {

/// What counts of a function, besides its name.
struct FunctionParts {
  /// Without it, the code counts only among namesakes.
  bool code = true;
  /// Which of its cells do; none if it is empty.
  std::function<bool(Datum)> cell;
};

/// A hash of a value and of what lies up to `depth` (a small number) tables or functions below it.
std::uint64_t content_hash(const Graph& graph, Datum value, int depth, const FunctionParts& parts = {});

/// Hashes what tables hold themselves, alike in a baseline and in a save: an object counts only as being one,
/// and a function under a string key not at all.
class FieldHasher {
 public:
  explicit FieldHasher(const Graph& graph) : graph_(graph) {}

  std::uint32_t hash_value(Datum value) const;
  /// With `counts`, only the named fields whose keys it accepts.
  std::uint32_t hash_fields(NodeId table, const std::function<bool(Datum key)>& counts = {});

 private:
  const Graph& graph_;
  std::unordered_map<ShapeId, std::vector<std::uint32_t>> key_hashes_;
};

/// False for what is no node.
inline bool is_closure(const Graph& graph, Datum value) {
  return value.is_node() && graph.has(value.node(), Tag::fn);
}
inline bool is_cell(const Graph& graph, Datum value) {
  return value.is_node() && graph.has(value.node(), Tag::cell);
}
inline bool is_table(const Graph& graph, Datum value) {
  return value.is_node() && graph.is_table(value.node());
}

/// Any other value is given back.
Datum inside_cell(const Graph& graph, Datum value);

/// The slots of a list's records by a hash of their `id` or `name`, less those that several have.
std::unordered_map<std::uint64_t, std::size_t> records_by_identity(const Graph& graph, NodeId list);

/// Whether two values are trees with the same contents. False where either holds a cycle.
bool same_tree(const Graph& left, Datum a, const Graph& right, Datum b);

/// Orders the keys that are objects, for a graph without an order of creation: by where else they are
/// reached, or else by their contents.
void order_object_keys(Graph& graph);

}  // namespace moonstate::detail
