#include "document/loans.hpp"

#include <utility>
#include "base/hash.hpp"
#include "graph/content.hpp"
#include "graph/record_id.hpp"
#include "graph/walk.hpp"
#include "json/runs.hpp"

namespace moonstate::detail {
namespace {

/// Calls `visit` for each table that the items and named fields of `shared` lead to, breadth first. Returns a
/// hash of how they lie.
template <typename Visit>
std::string walk_shared(const Graph& graph, Datum shared, Visit visit) {
  Hash hash;
  Walk walk(graph);
  walk.reach(shared);
  std::uint64_t turn = 0;
  walk.visit_each([&](NodeId id) {
    ++turn;
    for_each_child(graph, id, [&](Edge edge, NodeId child) {
      const Datum key = graph.slot_key(id, edge.slot);
      if (key.is_node() || key.is(Kind::tag) || !graph.is_table(child) || graph.has(child, Tag::host) ||
          !walk.reach(child))
        return;
      const Datum name = key.is(Kind::string) ? key : identity_of(graph, Datum::of_node(child)).value;
      name.is(Kind::string) ? hash.add(turn).add(graph.text(name)) : hash.add(turn).add(name.bits());
      visit(child);
    });
  });
  return hex_word(hash.value());
}

}  // namespace

Datum pack_loans(Graph& graph, Datum shared, NodeId list) {
  // No script can see how it is stored.
  graph.set_layout(list, std::nullopt);
  // A shorter one stays as it is, so that such a save can be edited freely.
  constexpr std::size_t least_packed = 1000;
  if (graph.slots(list).size() < least_packed) return {};
  NodeMap<std::int64_t> places;
  for_each_child(graph, list, [&](Edge edge, NodeId table) {
    if (const Datum place = graph.slot_key(list, edge.slot); place.is(Kind::integer))
      places.set(table, place.integer());
  });
  std::string text;
  RunWriter runs(text);
  std::int64_t last = 0;
  const std::string hash = walk_shared(graph, shared, [&](NodeId table) {
    const std::int64_t place = places[table];
    runs.add(place == 0 ? 0 : place - std::exchange(last, place));
    places.set(table, 0);
  });
  runs.flush();
  std::vector<Field> left;
  for (std::size_t slot = 0; slot < graph.slots(list).size(); ++slot) {
    const Field entry{graph.slot_key(list, slot), graph.slots(list)[slot]};
    if (entry.key.is(Kind::tag) || places[entry.value.node()] != 0) left.push_back(entry);
  }
  graph.define(list, {}, {});
  graph.set_entries(list, left);
  return graph.add_string(text + '/' + hash);
}

std::vector<Field> unpack_loans(const Graph& graph, Datum shared, std::string_view text) {
  std::vector<Field> entries;
  RunReader runs(take_part(text));
  std::uint32_t place = 0;
  const std::string hash = walk_shared(graph, shared, [&](NodeId table) {
    const auto step = static_cast<std::uint32_t>(runs.next().value_or(0));
    if (step != 0) entries.push_back({Datum::of_integer(place += step), Datum::of_node(table)});
  });
  if (hash != text)
    fail_invalid(
        "tables of a large `shared` have been added, moved or renamed, while one state had lent them to "
        "another; edit a save that has only one state");
  return entries;
}

}  // namespace moonstate::detail
