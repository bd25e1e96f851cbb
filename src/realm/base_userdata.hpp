#pragma once

// A userdata of the base is saved as its name, unless its type has hooks. So a change to its bytes would be
// lost.

#include <functional>
#include <string_view>

#include "capture/state_traits.hpp"

namespace moonstate::detail {

/// When boot ends: notes the bytes of those that `counts` accepts, by their names and addresses. May raise.
void note_base_userdata(lua_State* L,
                        const std::function<bool(std::string_view name, const void* bytes)>& counts);

/// Throws for one that has changed since, unless it is declared or external. May raise.
void refuse_changed_base_userdata(lua_State* L, const StateTraits& traits);

}  // namespace moonstate::detail
