#pragma once

#include "capture/state_traits.hpp"
#include "upgrade/baseline/baseline.hpp"
#include "vm/layout/inspector.hpp"

namespace moonstate::detail {

/// Gives a table or a cell of boot's what it held when boot ended, less what its capture left out. All the
/// baseline's objects must still be alive. May raise.
void revert_to_boot(lua_State* L, const Inspector& inspector, const StateTraits& traits,
                    const Baseline& baseline, NodeId id);

}  // namespace moonstate::detail
