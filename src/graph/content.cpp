#include "graph/content.hpp"

#include <algorithm>
#include <tuple>

#include "base/hash.hpp"

namespace moonstate::detail {
namespace {

/// Bounds the work on wide, densely linked tables: each level down reads fewer slots.
constexpr std::size_t slots_read_at_top = 4096;

std::uint64_t hash_below(const Graph& graph, Datum value, int depth, std::size_t budget,
                         const FunctionParts& parts) {
  Hash hash;
  hash.add(static_cast<std::uint64_t>(value.kind()));
  if (value.is(Kind::string)) return hash.add(graph.text(value)).value();
  if (!value.is_node()) return hash.add(value.bits()).value();
  const NodeId id = value.node();
  const bool is_table = graph.is_table(id);
  if (!is_table) {
    for (const Tag tag : {Tag::name, Tag::fn, Tag::type}) {
      const Datum part = graph.get(value, tag);
      if (part.is(Kind::string)) hash.add(graph.text(part));
    }
    const Datum code = graph.get(value, Tag::code);
    if (code.is(Kind::string) && (parts.code || graph.has(id, Tag::nth)))
      hash.add(graph.text(code).substr(0, hex_word_size));
    if (!parts.cell || !graph.has(id, Tag::fn)) return hash.value();
  }
  if (depth == 0 || budget == 0) return hash.value();
  const auto slots = graph.slots(id);
  const std::size_t count = std::min(slots.size(), std::max<std::size_t>(budget, 16));
  // A sum, so that the order of keys that are objects does not count.
  std::uint64_t sum = is_table ? slots.size() : 0;
  for (std::size_t slot = 0; slot < count; ++slot) {
    const Datum key = graph.slot_key(id, slot);
    if (key.is_node() && count < slots.size()) break;
    if (key.is(Kind::tag) || (!is_table && !parts.cell(slots[slot]))) continue;
    const std::size_t share = budget / count / (key.is_node() ? 2 : 1);
    sum += Hash()
               .add(hash_below(graph, key, depth - 1, share, parts))
               .add(hash_below(graph, is_table ? slots[slot] : inside_cell(graph, slots[slot]), depth - 1,
                               share, parts))
               .value();
  }
  return hash.add(sum).value();
}

}  // namespace

std::uint64_t content_hash(const Graph& graph, Datum value, int depth, const FunctionParts& parts) {
  return hash_below(graph, value, depth, slots_read_at_top, parts);
}

std::uint32_t FieldHasher::hash_value(Datum value) const {
  Hash hash;
  hash.add(static_cast<std::uint64_t>(value.kind()));
  if (value.is(Kind::string)) {
    hash.add(graph_.text(value));
  } else if (!value.is_node()) {
    hash.add(value.bits());
  }
  return static_cast<std::uint32_t>(hash.value() >> 32);
}

std::uint32_t FieldHasher::hash_fields(NodeId table, const std::function<bool(Datum key)>& counts) {
  const auto keys = graph_.keys(table);
  const auto [known, is_new] = key_hashes_.try_emplace(graph_.shape(table));
  for (std::size_t i = 0; is_new && i < keys.size(); ++i) known->second.push_back(hash_value(keys[i]));
  Hash hash;
  for (const Datum item : graph_.items(table)) hash.add(hash_value(item));
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const Datum value = graph_.values(table)[i];
    const bool is_function = keys[i].is(Kind::string) && value.is_node() && graph_.has(value.node(), Tag::fn);
    if (is_function || (counts && (keys[i].is(Kind::string) || keys[i] == Tag::meta) && !counts(keys[i])))
      continue;
    hash.add(std::uint64_t{known->second[i]} << 32 | hash_value(value));
  }
  return static_cast<std::uint32_t>(hash.value() >> 32);
}

Datum inside_cell(const Graph& graph, Datum value) {
  return value.is_node() && graph.has(value.node(), Tag::cell) ? graph.get(value, Tag::cell) : value;
}

std::unordered_map<std::uint64_t, std::size_t> records_by_identity(const Graph& graph, NodeId list) {
  const auto items = graph.items(list);
  std::unordered_map<std::uint64_t, std::size_t> slots;
  for (std::size_t slot = 0; slot < items.size(); ++slot) {
    const Datum identity = identity_of(graph, items[slot]).value;
    if (identity.is_nil()) continue;
    const auto [entry, is_first] = slots.emplace(content_hash(graph, identity, 0), slot);
    if (!is_first) entry->second = items.size();
  }
  std::erase_if(slots, [&](const auto& entry) { return entry.second == items.size(); });
  return slots;
}

bool same_tree(const Graph& left, Datum a, const Graph& right, Datum b) {
  std::vector<std::pair<Datum, Datum>> pending = {{a, b}};
  for (std::size_t visited = 0; !pending.empty();) {
    const auto [x, y] = pending.back();
    pending.pop_back();
    if (!x.is_node() || !y.is_node()) {
      if (!same_scalar(left, x, right, y)) return false;
      continue;
    }
    const auto ours = left.slots(x.node());
    const auto theirs = right.slots(y.node());
    if (ours.size() != theirs.size() || ++visited > left.size()) return false;
    for (std::size_t slot = 0; slot < ours.size(); ++slot) {
      pending.emplace_back(left.slot_key(x.node(), slot), right.slot_key(y.node(), slot));
      pending.emplace_back(ours[slot], theirs[slot]);
    }
  }
  return true;
}

void order_object_keys(Graph& graph) {
  bool has_any = false;
  for (ShapeId shape = 0; shape < graph.shape_count(); ++shape)
    has_any = has_any || (!graph.shape_keys(shape).empty() && graph.shape_keys(shape).back().is_node());
  if (!has_any) return;
  std::vector<NodeId> rank(graph.size(), no_node);
  std::vector<NodeId> queue;
  std::vector<NodeId> keyed;
  const auto reach = [&](Datum value) {
    if (!value.is_node() || rank[value.node()] != no_node) return;
    rank[value.node()] = static_cast<NodeId>(queue.size());
    queue.push_back(value.node());
  };
  const auto place = [&](Datum value) {
    const NodeId reached = value.is_node() ? rank[value.node()] : no_node;
    return std::pair(reached, reached == no_node ? content_hash(graph, value, 32) : 0);
  };
  reach(graph.root);
  for (std::size_t next = 0, sorted = 0; next < queue.size() || sorted < keyed.size();) {
    if (next < queue.size()) {
      const NodeId id = queue[next++];
      for (std::size_t slot = 0; slot < graph.slots(id).size(); ++slot) {
        if (graph.slot_key(id, slot).is_node()) {
          keyed.push_back(id);
          break;
        }
        reach(graph.slots(id)[slot]);
      }
      continue;
    }
    const NodeId id = keyed[sorted++];
    using Place = std::pair<NodeId, std::uint64_t>;
    std::vector<std::tuple<Place, Place, std::size_t>> places;
    const std::vector<Field> fields = graph.fields(id);
    for (std::size_t i = 0; i < fields.size(); ++i) {
      const bool object = fields[i].key.is_node();
      places.emplace_back(object ? place(fields[i].key) : Place(), object ? place(fields[i].value) : Place(),
                          i);
    }
    std::ranges::sort(places);
    std::vector<Field> ordered;
    for (const auto& entry : places) {
      ordered.push_back(fields[std::get<2>(entry)]);
      reach(ordered.back().key);
      reach(ordered.back().value);
    }
    graph.define(id, std::vector(graph.items(id).begin(), graph.items(id).end()), ordered);
  }
}

}  // namespace moonstate::detail
