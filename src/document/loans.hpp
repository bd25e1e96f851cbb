#pragma once

#include "graph/graph.hpp"

// A state that lends or borrows a large `game.shared` has a list of all its tables. As references, that would
// outweigh the tables themselves.
namespace moonstate::detail {

/// Takes out of a long list, by place, each table to which `shared` leads. Returns a text that stands for
/// those; nil for a short list.
Datum pack_loans(Graph& graph, Datum shared, NodeId list);

/// The entries that such a text stands for. Fails if `shared` has been given other tables since.
std::vector<Field> unpack_loans(const Graph& graph, Datum shared, std::string_view text);

}  // namespace moonstate::detail
