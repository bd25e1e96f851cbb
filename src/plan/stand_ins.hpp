// A function that a load does not find becomes a stand-in: a C function that raises. A record that a patch
// has removed stays as it was. The root `(stand-ins)` is a weak table that gives each a label, which
// docs/format.md defines.
#pragma once

#include <map>

#include "plan/resolve.hpp"

namespace moonstate::detail {

/// Puts stand-ins in the places of the closures that a plan has lost, and adds them to the policy. Returns
/// whether there were any, so that the graph needs a new plan.
bool replace_lost_functions(Graph& graph, NodeId labels, const Plan& plan, const SourceTree& today,
                            Policy& policy);

/// Makes closures again of the stand-ins whose functions are back.
void bring_back_functions(Graph& graph, NodeId labels, FunctionFinder& functions);

}  // namespace moonstate::detail
