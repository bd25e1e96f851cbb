#pragma once

#include <array>

#include "graph/graph.hpp"

// A record is the same record while its `id` is the same, or else its `name`. Loads, transitions and diffs
// all go by this one rule.
namespace moonstate::detail {

inline constexpr std::array<std::string_view, 2> identity_keys = {"id", "name"};

inline bool can_identify(Datum value) { return value.is(Kind::string) || value.is(Kind::integer); }

/// The first of those fields that a table has. Nil key if it has none.
inline Field identity_of(const Graph& graph, Datum record) {
  if (!record.is_node() || !graph.is_table(record.node())) return {};
  for (const std::string_view key : identity_keys) {
    const auto slot = graph.find_slot(record.node(), key);
    if (slot && can_identify(graph.slots(record.node())[*slot]))
      return {graph.slot_key(record.node(), *slot), graph.slots(record.node())[*slot]};
  }
  return {};
}

/// Whether two tables that stand at one path are different records all the same. Only a text `id` says so
/// much: play may change a name, or count with a number.
inline bool have_different_ids(const Graph& left, Datum a, const Graph& right, Datum b) {
  const Datum ours = left.get(a, identity_keys[0]);
  const Datum theirs = right.get(b, identity_keys[0]);
  return ours.is(Kind::string) && theirs.is(Kind::string) && !same_scalar(left, ours, right, theirs);
}

}  // namespace moonstate::detail
