// An origin says what some objects held when they were made, where no baseline does: for a module that play
// required, and for what is dormant. It is plain Lua data, which docs/format.md defines.
#pragma once

#include <vector>

#include "document/changes.hpp"

namespace moonstate::detail {

/// What an origin had for a module's value, and for the globals that it assigned.
struct Recalled {
  Datum value;
  std::vector<Field> globals;
};

/// Gives each object that the origin has a copy of its entry in `was`.
Recalled recall(Graph& graph, NodeLinks& was, Datum origin);

/// For a value that boot made, and the objects that only it leads to, in ascending order.
Datum write_origin(Graph& graph, const NodeLinks& was, Datum value, std::span<const NodeId> objects);

}  // namespace moonstate::detail
