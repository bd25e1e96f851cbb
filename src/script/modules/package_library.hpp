#pragma once

#include <moonstate/detail/lua.hpp>

// Lua's own rules for `require`, for a game that has an entry. Everything here may raise.

namespace moonstate::detail {

/// Adds `path`, `preload`, `searchers` and `searchpath` to the `package` on top.
void add_searchers(lua_State* L);
int search_preloaded(lua_State* L);
int search_files(lua_State* L);
int require_by_searchers(lua_State* L);

}  // namespace moonstate::detail
