#pragma once

// The tree of values that an editor shows.
#include <moonstate/debugger.hpp>

#include "debug/spot.hpp"

namespace moonstate::detail {

Debugger::Variable inspect_place(Scope& scope, const Debugger::Place& place);
std::vector<Debugger::Variable> list_children(Scope& scope, const Debugger::Place& place, std::size_t first,
                                              std::size_t count);
/// For a place that is a variable or a field; and its name.
std::pair<Spot, std::string> spot_of_place(Scope& scope, const Debugger::Place& place);

}  // namespace moonstate::detail
