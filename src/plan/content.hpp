#pragma once

#include "plan/resolution.hpp"

namespace moonstate::detail {

/// Plans the `tunings` by which untouched globals and their tables follow a patch, and reports the changes
/// that cannot arrive. It comes after every node has its partner. A class that may go with the patch takes
/// its entry of `lost_methods` along.
void plan_content(Resolution& resolution, std::map<NodeId, Problem>& lost_methods);

}  // namespace moonstate::detail
