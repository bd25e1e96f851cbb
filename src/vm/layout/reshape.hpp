#pragma once

#include <moonstate/detail/lua.hpp>

#include "base/table_layout.hpp"

namespace moonstate::detail {

// Both need the layout of Lua's objects, and a stopped collector.

/// Stores the entries of the table on top as `layout` says, or in the usual way if that is null. What does
/// not fit the table's keys is passed over, so the layout may be untrusted. May raise.
void reshape_table(lua_State* L, const TableLayout* layout);

/// Gives each of the two tables on top the other's entries, as they are stored. It needs no memory, and never
/// raises.
void swap_entries(lua_State* L);
/// The raw `#` of the table on top. Unlike Lua's own, it leaves no hint for the next. Never raises.
lua_Unsigned peek_length(lua_State* L);

}  // namespace moonstate::detail
