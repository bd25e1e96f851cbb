#pragma once

#include <moonstate/detail/lua.hpp>

// The quick ways to make and to move the cursor of a `for` over `pairs`. They need the layout.

namespace moonstate::detail {

/// A cursor is a table: these three, then the keys in order. Saves hold cursors, so this is part of the
/// format.
enum CursorField : lua_Integer { cursor_table = 1, cursor_at, cursor_end, cursor_keys };

/// Pushes a cursor over the table at 1 if that is a record: it has a few keys, and all are short strings.
/// May raise.
bool push_record_cursor(lua_State* L);

/// Moves the cursor at 1 on by one key, and returns the number of results that it has pushed: the key and its
/// value, or nil at the end. 0 where that key has no value, or the cursor is not as it was made. Never
/// raises.
int step_intact_cursor(lua_State* L);

}  // namespace moonstate::detail
