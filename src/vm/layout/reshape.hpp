#pragma once

#include "base/table_layout.hpp"
#include "moonstate/detail/lua.hpp"

namespace moonstate::detail {

// Both need the layout of Lua's objects, and a stopped collector.

/// Stores the entries of the table on top as `layout` says, or in the usual way if that is null. What does
/// not fit the table's keys is passed over, so the layout may be untrusted. May raise.
void reshape_table(lua_State* L, const TableLayout* layout);

/// The raw `#` of the table on top. Unlike Lua's own, it leaves no hint for the next. Never raises.
lua_Unsigned peek_length(lua_State* L);

}  // namespace moonstate::detail
