#pragma once

#include <moonstate/bindings.hpp>
#include <moonstate/detail/lua.hpp>

namespace moonstate::detail {

/// Puts the host's functions, modules and types in a new state. May raise.
void open_bindings(lua_State* L);

/// The Lua type that a parameter takes, as LuaLS spells it.
std::string type_name(const Bindings& bindings, const Parameter& parameter);

/// Adds `@moonstate/fastlist`, through the mechanism that any host has.
void bind_fastlist(Bindings& bindings);

}  // namespace moonstate::detail
