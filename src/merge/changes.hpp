// The merge's last step: carrying out what has been decided.
#pragma once

#include "document/sections.hpp"
#include "merge/merge.hpp"
#include "merge/shelving.hpp"

namespace moonstate::detail {

/// Adds what those differences will take out of the state.
void list_removals(const MergeContext& context, std::span<const Difference> differences, PathFinder& paths,
                   std::vector<Removal>& removals);

/// What boot left changes along with the state, so that a second merge has nothing to do.
void make_changes(const MergeContext& context, std::span<const Difference> differences,
                  std::span<const std::pair<NodeId, NodeId>> old_objects, Merged& merged);

}  // namespace moonstate::detail
