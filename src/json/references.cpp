#include "json/references.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "graph/expect.hpp"
#include "graph/path.hpp"
#include "json/placement.hpp"

namespace moonstate::detail {
namespace {

using ArrayHashes = std::unordered_map<NodeId, std::string>;

/// Finds an array by its position while that is as it was, and by its contents after an edit.
Datum find_array(const Graph& graph, NodeId list, Datum step, ArrayHashes& hashes) {
  const auto parts = expect_list(graph, step, "a step of `$at`");
  if (parts.size() != 3) fail_invalid("a step of `$at` must be a key or [index, length, hash]");
  const auto arrays = graph.items(list);
  const auto index = static_cast<std::uint64_t>(expect_integer(parts[0], "an index in `$at`"));
  const bool unshifted = index < arrays.size() && parts[1] == Datum::of_integer(std::ssize(arrays));
  const auto matches = [&](Datum array) {
    if (!array.is_node()) return false;
    auto [known, fresh] = hashes.try_emplace(array.node());
    if (fresh) known->second = array_hash(graph, array);
    return known->second == expect_text(graph, parts[2], "a hash in `$at`");
  };
  if (unshifted && matches(arrays[index])) return arrays[index];
  if (std::ranges::count_if(arrays, matches) == 1) return *std::ranges::find_if(arrays, matches);
  return unshifted ? arrays[index] : Datum();
}

}  // namespace

void RefTable::declare(std::int64_t id, NodeId node) {
  if (!declared_.emplace(id, node).second) fail_invalid("two values have the `$id` {}", id);
}

void RefTable::add(NodeId placeholder, std::int64_t id, Datum steps) {
  references_.push_back({placeholder, id, steps});
}

void RefTable::resolve(Graph& graph) const {
  if (references_.empty()) return;
  std::vector<NodeId> target(graph.size());
  std::iota(target.begin(), target.end(), 0U);
  for (const Reference& reference : references_) target[reference.placeholder] = no_node;
  ArrayHashes hashes;
  for (const Reference& reference : references_) {
    const auto declared = declared_.find(reference.id);
    Datum at = declared == declared_.end() ? Datum() : Datum::of_node(declared->second);
    for (const Datum step : expect_list(graph, reference.steps, "`$at`")) {
      if (!at.is_node()) break;
      at = step.is(Kind::string) ? graph.get(at, graph.text(step))
                                 : find_array(graph, at.node(), step, hashes);
    }
    if (!at.is_node() || target[at.node()] != at.node()) {
      const std::string path = path_from_root(graph, reference.placeholder);
      fail_invalid("{} refers to a value that is not there (`$ref` {})", path.empty() ? "it" : path,
                   reference.id);
    }
    target[reference.placeholder] = at.node();
  }
  const auto resolved = [&](Datum value) {
    return value.is_node() ? Datum::of_node(target[value.node()]) : value;
  };
  for (NodeId id = 0; id < graph.size(); ++id) {
    const auto slots = graph.slots(id);
    for (std::size_t slot = 0; slot < slots.size(); ++slot) {
      if (slots[slot].is_node()) graph.set_slot(id, slot, resolved(slots[slot]));
    }
    if (graph.keys(id).empty() || !graph.keys(id).back().is_node()) continue;
    std::vector<Field> fields = graph.fields(id);
    std::unordered_set<NodeId> seen;
    for (Field& field : fields) {
      field.key = resolved(field.key);
      if (field.key.is_node() && !seen.insert(field.key.node()).second)
        fail_invalid("one object stands twice as a key in `$pairs`");
    }
    graph.define(id, std::vector(graph.items(id).begin(), graph.items(id).end()), fields);
  }
}

}  // namespace moonstate::detail
