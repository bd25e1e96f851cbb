#pragma once

#include <functional>

#include "graph/graph.hpp"
#include "merge/renames.hpp"
#include "plan/functions.hpp"

namespace moonstate::detail {

/// What a renamed document does not show.
struct RenameNotes {
  RenamedFunctions functions;
  /// Today's name of a global, by its state's node and its saved name.
  std::map<std::pair<NodeId, std::string>, std::string> globals;
};

/// Whether a state still has a global of this name of its own, so that a rename is not meant for it.
using KeepsGlobal = std::function<bool(std::string_view state, std::string_view from, std::string_view to)>;

/// The document as it would be, had the game that saved it used today's names. Its nodes keep their numbers.
/// The names of a renamed record start at a root such as `lib/items.lua:#blade`.
Graph rename(const Graph& document, const Renames& renames, const SavedOutline& outline,
             const KeepsGlobal& keeps_global, RenameNotes& notes);

}  // namespace moonstate::detail
