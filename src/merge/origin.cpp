#include "merge/origin.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "document/keys.hpp"
#include "graph/content.hpp"

namespace moonstate::detail {
namespace {

class OriginReader {
 public:
  OriginReader(Graph& graph, NodeLinks& was, Datum origin) : graph_(graph), was_(was), origin_(origin) {
    for (const auto [object, copy] : part(key::copies)) {
      if (object.is_node() && is_table(graph, copy)) objects_[copy.node()] = object.node();
    }
    for (const auto [copy, kind] : part(key::outside)) {
      if (copy.is_node()) kinds_[copy.node()] = kind;
    }
    for (const auto [copy, metatable] : part(key::metatables)) {
      if (copy.is_node()) metatables_[copy.node()] = metatable;
    }
  }

  Recalled run() {
    // Where a copy refers to objects themselves, nothing else leads to theirs.
    for (const Field& entry : part(key::copies)) object_of(entry.value);
    Recalled recalled{object_of(graph_.get(origin_, key::value)), part(key::globals)};
    for (Field& global : recalled.globals) global.value = object_of(global.value);
    std::erase_if(recalled.globals, [](const Field& global) { return !global.key.is(Kind::string); });
    // NOLINTNEXTLINE(*-loop-convert): it grows meanwhile.
    for (std::size_t next = 0; next < queue_.size(); ++next) read(queue_[next]);
    return recalled;
  }

 private:
  std::vector<Field> part(std::string_view name) const { return graph_.entries(graph_.get(origin_, name)); }

  /// A copy whose object has been collected gets a node that is in no one's hands.
  Datum object_of(Datum copy) {
    if (!copy.is_node() || (!objects_.contains(copy.node()) && !graph_.get(origin_, key::direct).is_nil()) ||
        !graph_.is_table(copy.node()))
      return copy;
    const auto [object, is_gone] = objects_.try_emplace(copy.node(), no_node);
    if (is_gone) object->second = graph_.add_node();
    if (is_gone && kinds_.contains(copy.node()))
      graph_.define(object->second, {}, std::array{Field{Tag::opaque, Datum::of_boolean(true)}});
    if (is_gone && !kinds_.contains(copy.node())) gone_.insert(object->second);
    if (met_.insert(copy.node()).second) queue_.push_back(copy.node());
    return Datum::of_node(object->second);
  }

  void read(NodeId copy) {
    const NodeId object = objects_.at(copy);
    const auto kind = kinds_.find(copy);
    if (kind != kinds_.end() && !kind->second.boolean()) return read_closure(object, copy);
    if (kind != kinds_.end() || !graph_.is_table(object)) return;
    std::vector<Field> entries = graph_.entries(Datum::of_node(copy));
    std::erase_if(entries, [](const Field& entry) { return entry.key.is(Kind::tag); });
    for (Field& entry : entries) entry = {object_of(entry.key), object_of(entry.value)};
    if (const auto metatable = metatables_.find(copy); metatable != metatables_.end())
      entries.push_back({Tag::meta, object_of(metatable->second)});
    const NodeId then = gone_.contains(object) ? object : graph_.add_node();
    graph_.set_entries(then, entries);
    was_.set(object, then);
  }

  void read_closure(NodeId closure, NodeId copy) {
    was_.set(closure, closure);
    for (const auto [name, box] : graph_.fields(copy)) {
      const Datum cell = name.is(Kind::string) ? graph_.at(closure, graph_, name) : Datum();
      if (!is_cell(graph_, cell) || !cells_.insert(cell.node()).second) continue;
      const Field value{Tag::cell, object_of(graph_.get(box, key::value))};
      was_.set(cell.node(), graph_.add_node());
      graph_.define(was_[cell.node()], {}, {&value, 1});
    }
  }

  Graph& graph_;
  NodeLinks& was_;
  Datum origin_;
  std::unordered_map<NodeId, NodeId> objects_;
  std::unordered_map<NodeId, Datum> kinds_, metatables_;
  std::unordered_set<NodeId> met_, gone_, cells_;
  std::vector<NodeId> queue_;
};

}  // namespace

Recalled recall(Graph& graph, NodeLinks& was, Datum origin) { return OriginReader(graph, was, origin).run(); }

Datum write_origin(Graph& graph, const NodeLinks& was, Datum value, std::span<const NodeId> objects) {
  const auto plain = [&](Datum then) {
    return then.is_node() && graph.has(then.node(), Tag::opaque) ? Datum::of_boolean(true) : then;
  };
  std::vector<Field> copies, kinds, metatables;
  std::vector<NodeId> by_age(objects.begin(), objects.end());
  std::ranges::stable_sort(by_age, {}, [&](NodeId id) { return graph.birth(id).rank; });
  for (const NodeId id : by_age) {
    const bool is_function = graph.has(id, Tag::fn);
    if (!is_function && !graph.is_table(was[id])) continue;
    const Datum copy = graph.add_record({});
    std::vector<Field> entries;
    for (const auto [name, then] : graph.entries(Datum::of_node(was[id]))) {
      if (name == Tag::meta) metatables.push_back({copy, then});
      if (name.is(Kind::tag) ||
          (is_function && (!is_cell(graph, then) || !std::ranges::binary_search(objects, then.node()))))
        continue;
      entries.push_back(
          {name, is_function
                     ? graph.add_record({{graph.intern(key::value),
                                          plain(inside_cell(graph, Datum::of_node(was[then.node()])))}})
                     : plain(then)});
    }
    graph.set_entries(copy.node(), entries);
    copies.push_back({Datum::of_node(id), copy});
    if (is_function) kinds.push_back({copy, Datum::of_boolean(false)});
  }
  return graph.add_record({{graph.intern(key::value), plain(value)},
                           {graph.intern(key::direct), Datum::of_boolean(true)},
                           {graph.intern(key::copies), graph.add_record(copies)},
                           {graph.intern(key::outside), graph.add_record(kinds)},
                           {graph.intern(key::metatables), graph.add_record(metatables)}});
}

}  // namespace moonstate::detail
