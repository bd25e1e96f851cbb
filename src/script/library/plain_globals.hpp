#pragma once

#include <moonstate/detail/lua.hpp>
#include <set>
#include <string>

// `_G` as an ordinary table, which holds the library beside the user's globals. A save has only the latter.
// Everything here may raise.

namespace moonstate::detail {

/// In place of `open_environments`. The base becomes a copy of what `_G` holds now.
void open_plain_globals(lua_State* L);
/// At the end of boot: what it has replaced or removed is the user's from now on.
void settle_library_globals(lua_State* L);
/// Whether the value on top is what the library has under the name at `name`.
bool is_library_global(lua_State* L, int name);
/// Before a capture: adds the names that still hold the library's values, and notes those that are gone.
void find_library_globals(lua_State* L, std::set<std::string, std::less<>>& names);
/// After a load: removes again those that were gone.
void hide_library_globals(lua_State* L);

}  // namespace moonstate::detail
