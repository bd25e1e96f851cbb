#pragma once

#include "merge/refusals.hpp"

namespace moonstate::detail {

/// The fields of play's that stay where they were, while today's functions look for their names elsewhere: in
/// another table, or among the variables.
std::vector<Succession> find_relocations(const MergeContext& context, const Strays& strays,
                                         std::span<const Difference> differences, PathFinder& paths);

}  // namespace moonstate::detail
