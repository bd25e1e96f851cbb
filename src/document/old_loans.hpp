#pragma once

#include "graph/graph.hpp"

// Under a pushed state, a document of format 2 holds `game.shared` twice: the tables that were lent, and
// their copies. A `loan` says which are still alike, so that a file has those once. docs/format.md defines
// it.
namespace moonstate::detail {

bool has_folded_loans(const Graph& document);
/// The document is untrusted.
void unfold_loans(Graph& document);

}  // namespace moonstate::detail
