#pragma once

#include <moonstate/detail/lua.hpp>

namespace moonstate::detail {

/// Pushes a copy of all that a module's top level has just made, as docs/format.md defines an origin. It is
/// to a module that play required what the baseline is to boot. May raise.
void push_origin(lua_State* L, int record, int value);

}  // namespace moonstate::detail
