// A save of format 1 or 2 has only a name and play's changes for most of what boot made. Beside a save that
// has everything, it is compared on what it holds.
#pragma once

#include "graph/graph.hpp"

namespace moonstate::detail {

/// The node of a whole state that such a name leads to; nil where that cannot be told.
Datum find_by_old_name(const Graph& whole, std::string_view state, const Graph& old, Datum name);

}  // namespace moonstate::detail
