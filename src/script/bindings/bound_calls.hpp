#pragma once

#include <moonstate/bindings.hpp>
#include <moonstate/detail/lua.hpp>

namespace moonstate::detail {

/// What a call does where no overload takes its arguments.
enum class Misfit { raise, give_false, give_nothing };

/// Calls the overload that fits the stack, and returns as a lua_CFunction does. May raise.
int call_overloads(lua_State* L, const Functions::value_type& function, Misfit misfit = Misfit::raise);

}  // namespace moonstate::detail
