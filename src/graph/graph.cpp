#include "graph/graph.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/fail.hpp"
#include "base/hash.hpp"
#include "base/large_memory.hpp"

namespace moonstate::detail {
namespace {

constexpr std::size_t most_entries = 0xfffffff0U;
constexpr std::size_t arrival_slots = 512;
constexpr std::size_t most_interned = 1 << 16;

template <typename T>
int three_way(T a, T b) {
  return static_cast<int>(b < a) - static_cast<int>(a < b);
}

void check_size(std::size_t size) {
  if (size > most_entries) fail("the state is too large for one snapshot");
}

/// The first of `keys` that is not before the one that `compare` looks for, if it is that one.
template <typename Compare>
std::optional<std::size_t> search_keys(std::span<const Datum> keys, std::size_t items, Compare compare) {
  const auto at = std::partition_point(keys.begin(), keys.end(), [&](Datum key) { return compare(key) < 0; });
  if (at == keys.end() || compare(*at) != 0) return std::nullopt;
  return items + static_cast<std::size_t>(at - keys.begin());
}

}  // namespace

int compare_keys(const Graph& left, Datum a, const Graph& right, Datum b) {
  const auto numeric = [](Datum key) { return key.is(Kind::integer) || key.is(Kind::number); };
  if (a.kind() != b.kind()) {
    if (numeric(a) && numeric(b)) {
      const auto real = [](Datum key) {
        return key.is(Kind::number) ? key.number() : static_cast<double>(key.integer());
      };
      if (const int order = three_way(real(a), real(b))) return order;
    }
    return three_way(a.kind(), b.kind());
  }
  switch (a.kind()) {
    case Kind::string: return left.text(a).compare(right.text(b));
    case Kind::integer: return three_way(a.integer(), b.integer());
    case Kind::number: return three_way(a.number(), b.number());
    case Kind::node: return 0;
    default: return three_way(a.bits(), b.bits());
  }
}

Datum Graph::slot_key(NodeId id, std::size_t slot) const {
  const std::size_t count = nodes_[id].items;
  return slot < count ? Datum::of_integer(static_cast<std::int64_t>(slot) + 1) : keys(id)[slot - count];
}

std::vector<Field> Graph::fields(NodeId id) const {
  std::vector<Field> all(keys(id).size());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = {keys(id)[i], values(id)[i]};
  return all;
}

std::optional<std::size_t> Graph::find_slot(NodeId id, const Graph& from, Datum key) const {
  const std::size_t count = nodes_[id].items;
  if (key.is_node()) return std::nullopt;
  if (key.is(Kind::integer) && key.bits() - 1 < count) return key.bits() - 1;
  if (key.is(Kind::string)) return find_slot(id, from.text(key));
  return search_keys(keys(id), count, [&](Datum own) { return compare_keys(*this, own, from, key); });
}

std::optional<std::size_t> Graph::find_slot(NodeId id, std::string_view key) const {
  // Among a record's few keys, most differ in their length or their first letter.
  constexpr std::size_t few = 12;
  if (const auto own = keys(id); own.size() <= few && !key.empty()) {
    for (std::size_t at = 0; at < own.size(); ++at) {
      if (own[at].is(Kind::string) && own[at].size() == key.size() && text_[own[at].offset()] == key[0] &&
          text(own[at]) == key)
        return nodes_[id].items + at;
    }
    return std::nullopt;
  }
  return search_keys(keys(id), nodes_[id].items, [&](Datum own) {
    return own.is(Kind::string) ? text(own).compare(key) : three_way(own.kind(), Kind::string);
  });
}

Datum Graph::get(Datum node, std::string_view key) const {
  const auto slot = node.is_node() ? find_slot(node.node(), key) : std::nullopt;
  return slot ? slots(node.node())[*slot] : Datum();
}

bool Graph::is_table(NodeId id) const {
  for (const Datum key : keys(id)) {
    if (!key.is(Kind::tag)) break;
    if (key != Tag::boot && (key.tag() < Tag::meta || key.tag() >= Tag::opaque)) return false;
  }
  return true;
}

void Graph::set_layout(NodeId id, std::optional<TableLayout> layout) {
  if (!layout && id >= layout_places_.size()) return;
  if (id >= layout_places_.size()) layout_places_.resize(size());
  if (layout) layouts_.push_back(std::move(*layout));
  layout_places_[id] = layout ? static_cast<std::uint32_t>(layouts_.size()) : 0;
}

bool Graph::has_holes(NodeId id) const {
  for (const Datum key : keys(id)) {
    if (key.is(Kind::integer) && key.integer() > 0) return true;
    if (key.kind() >= Kind::string) break;
  }
  return false;
}

void Graph::reserve(std::size_t nodes, std::size_t values, std::size_t text) {
  reserve_large(nodes_, nodes);
  reserve_large(values_, values);
  text_.reserve(text);
}

Graph Graph::copy_with_room_for(const Graph& other) const {
  // Room that is never written costs no memory.
  const auto room = [](std::size_t ours, std::size_t theirs) { return 2 * (ours + 2 * theirs); };
  Graph copy;
  copy.reserve(room(size(), other.size()), room(values_.size(), other.values_.size()),
               room(text_.size(), other.text_.size()));
  copy = *this;
  return copy;
}

Datum Graph::add_string(std::string_view text) {
  check_size(text_.size() + text.size());
  const Datum string = Datum::of_span(text_.size(), text.size());
  text_.append(text);
  return string;
}

Datum Graph::intern(std::string_view text) {
  if (const auto known = interned_.find(text); known != interned_.end()) return known->second;
  // Past this many they are the keys of some large map, which will not come again.
  if (interned_.size() >= most_interned) interned_.clear();
  const auto added = interned_.emplace(text, Datum()).first;
  return added->second = add_string(added->first);
}

Datum Graph::adopt(const Graph& from, Datum scalar) {
  return scalar.is(Kind::string) && &from != this ? intern(from.text(scalar)) : scalar;
}

NodeId Graph::add_node() {
  check_size(nodes_.size());
  nodes_.emplace_back();
  return size() - 1;
}

void Graph::place(NodeId id, ShapeId shape, std::span<const Datum> items) {
  check_size(values_.size() + items.size() + shapes_[shape].size);
  nodes_[id] = {shape, static_cast<std::uint32_t>(values_.size()), static_cast<std::uint32_t>(items.size())};
  values_.insert(values_.end(), items.begin(), items.end());
}

void Graph::define(NodeId id, std::span<const Datum> items, std::span<const Field> fields) {
  if (fields.empty()) return place(id, items.empty() ? empty_shape : list_shape, items);
  const Arrival& arrival = arrival_of(fields);
  place(id, arrival.shape, items);
  for (const std::uint32_t from : arrival.order) values_.push_back(fields[from].value);
}

const Graph::Arrival& Graph::arrival_of(std::span<const Field> fields) {
  std::uint64_t sum = 0;
  for (const Field& field : fields) sum = sum * 9 + field.key.bits();
  if (arrivals_.empty()) arrivals_.resize(arrival_slots);
  Arrival& arrival = arrivals_[(Hash().add(sum).value() >> 16) % arrival_slots];
  const bool known = std::ranges::equal(
      arrival.order, shape_keys(arrival.shape), {},
      [&](std::uint32_t from) { return from < fields.size() ? fields[from].key : Datum(); });
  if (!known || arrival.order.size() != fields.size()) arrival = sort_keys(fields);
  return arrival;
}

Graph::Arrival Graph::sort_keys(std::span<const Field> fields) {
  Arrival arrival{shape_count(), std::vector<std::uint32_t>(fields.size())};
  std::iota(arrival.order.begin(), arrival.order.end(), 0U);
  const auto before = [&](std::uint32_t a, std::uint32_t b) {
    return compare_keys(*this, fields[a].key, *this, fields[b].key) < 0;
  };
  if (!std::ranges::is_sorted(arrival.order, before)) std::ranges::stable_sort(arrival.order, before);
  check_size(keys_.size() + fields.size());
  shapes_.push_back({static_cast<std::uint32_t>(keys_.size()), static_cast<std::uint32_t>(fields.size())});
  for (const std::uint32_t from : arrival.order) keys_.push_back(fields[from].key);
  return arrival;
}

std::vector<Field> Graph::entries(Datum node) const {
  std::vector<Field> all;
  for (std::size_t slot = 0; node.is_node() && slot < slots(node.node()).size(); ++slot)
    all.push_back({slot_key(node.node(), slot), slots(node.node())[slot]});
  return all;
}

NodeId Graph::copy_node(NodeId id) {
  const NodeId copy = add_node();
  const std::size_t count = slots(id).size();
  check_size(values_.size() + count);
  nodes_[copy] = {shape(id), static_cast<std::uint32_t>(values_.size()), nodes_[id].items};
  values_.resize(values_.size() + count);
  std::ranges::copy(slots(id), values_.begin() + nodes_[copy].first);
  if (const TableLayout* stored = layout(id)) set_layout(copy, *stored);
  return copy;
}

void Graph::append(const Graph& other, std::span<const NodeId> places) {
  check_size(std::max({text_.size() + other.text_.size(), values_.size() + other.values_.size(),
                       keys_.size() + other.keys_.size(), nodes_.size() + other.nodes_.size()}));
  const std::size_t text_start = text_.size();
  const auto moved = [&](Datum value) {
    if (value.is_node()) return Datum::of_node(places[value.node()]);
    return value.is(Kind::string) ? Datum::of_span(value.offset() + text_start, value.size()) : value;
  };
  const NodeId first = size();
  const ShapeId first_shape = shape_count();
  for (const Node& node : other.nodes_)
    nodes_.push_back({node.shape <= empty_shape ? node.shape : first_shape + node.shape,
                      static_cast<std::uint32_t>(values_.size()) + node.first, node.items});
  for (const Shape& keys : other.shapes_)
    shapes_.push_back({static_cast<std::uint32_t>(keys_.size()) + keys.first, keys.size});
  reserve_large(values_, values_.size() + other.values_.size());
  std::ranges::transform(other.values_, std::back_inserter(values_), moved);
  std::ranges::transform(other.keys_, std::back_inserter(keys_), moved);
  text_ += other.text_;
  for (NodeId id = 0; other.has_layouts() && id < other.size(); ++id) {
    if (const TableLayout* stored = other.layout(id)) set_layout(first + id, *stored);
  }
}

void Graph::set_entries(NodeId id, std::span<const Field> entries) {
  std::vector<Field> all;
  std::unordered_map<NodeId, std::size_t> object_slots;
  bool is_in_place = true;
  for (const Field& entry : entries) {
    std::optional<std::size_t> slot = find_slot(id, *this, entry.key);
    if (is_in_place && slot && !entry.value.is_nil()) {
      set_slot(id, *slot, entry.value);
      continue;
    }
    if (std::exchange(is_in_place, false)) {
      all = this->entries(Datum::of_node(id));
      for (std::size_t at = 0; at < all.size(); ++at) {
        if (all[at].key.is_node()) object_slots[all[at].key.node()] = at;
      }
    }
    if (const auto found = object_slots.find(entry.key.node());
        entry.key.is_node() && found != object_slots.end())
      slot = found->second;
    (slot ? all[*slot] : all.emplace_back()) = entry;
  }
  if (is_in_place) return;
  // A cell stays one, whatever it holds.
  std::erase_if(all, [](const Field& field) { return field.value.is_nil() && field.key != Tag::cell; });
  std::ranges::stable_sort(
      all, [&](const Field& a, const Field& b) { return compare_keys(*this, a.key, *this, b.key) < 0; });
  std::vector<Datum> sequence;
  std::vector<Field> rest;
  for (std::size_t at = 0; at < all.size(); ++at) {
    const bool is_overruled = at + 1 < all.size() && same_scalar(*this, all[at].key, *this, all[at + 1].key);
    if (is_overruled) continue;
    if (all[at].key == Datum::of_integer(std::ssize(sequence) + 1)) {
      sequence.push_back(all[at].value);
    } else {
      rest.push_back(all[at]);
    }
  }
  define(id, sequence, rest);
}

Datum Graph::add_list(std::span<const Datum> items) {
  const NodeId id = add_node();
  define_list(id, items);
  return Datum::of_node(id);
}

Datum Graph::add_record(std::vector<Field> fields) {
  std::erase_if(fields, [](const Field& field) { return field.value.is_nil(); });
  const NodeId id = add_node();
  define(id, {}, fields);
  return Datum::of_node(id);
}

}  // namespace moonstate::detail
