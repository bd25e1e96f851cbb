#pragma once

#include "snapshot/graph.hpp"

// Telling records apart by what they hold, whatever graph they are in.
namespace moonstate::detail {

/// A hash of a value and of what lies up to `depth` (a small number) tables below it. Functions count by
/// name.
std::uint64_t content_hash(const Graph& graph, Datum value, int depth);

/// The `id` field of a record, or else its `name`, where that is a string or an integer. Nil key otherwise.
Field identity_of(const Graph& graph, Datum record);

/// Whether two values are trees with the same contents. False where either holds a cycle.
bool same_tree(const Graph& left, Datum a, const Graph& right, Datum b);

/// Orders the keys that are objects, for a graph without an order of creation: by where else they are
/// reached, or else by their contents.
void order_object_keys(Graph& graph);

}  // namespace moonstate::detail
