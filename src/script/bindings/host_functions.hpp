#pragma once

#include <moonstate/bindings.hpp>
#include <moonstate/detail/lua.hpp>

namespace moonstate::detail {

/// Puts the host's functions, modules and types in a new state. May raise.
void open_bindings(lua_State* L);

/// Once they have their names, lets Lua find the methods of a type without properties by itself. May raise.
void shorten_method_lookups(lua_State* L);

/// Adds `@moonstate/fastlist`, through the mechanism that any host has.
void bind_fastlist(Bindings& bindings);

}  // namespace moonstate::detail
