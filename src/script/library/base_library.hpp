#pragma once

#include <moonstate/detail/lua.hpp>

// The safe standard library. Functions that Lua would run by the clock, or whose suspended state could not be
// saved, are replaced.
namespace moonstate::detail {

/// Fills the state's globals, which are the base. May raise.
void open_base(lua_State* L);

/// Pushes what `print` makes of the whole stack. May raise.
void push_printed_line(lua_State* L);

int base_pcall(lua_State* L);
int base_xpcall(lua_State* L);
/// `context` is how many slots lie below the `true` that precedes the results.
int finish_pcall(lua_State* L, int status, lua_KContext context);

int coroutine_resume(lua_State* L);
int coroutine_close(lua_State* L);
int coroutine_wrap(lua_State* L);
/// Its upvalue is the coroutine.
int call_wrapped(lua_State* L);
/// Ends a coroutine and runs its `<close>` handlers. Any error is left on its stack.
int close_thread(lua_State* thread, lua_State* from);

int table_sort(lua_State* L);
int string_gmatch(lua_State* L);
/// Its upvalues are the subject, the pattern, where to look next, and where the last match ended.
int step_gmatch(lua_State* L);
/// Keeps Lua's own `string.find`, on top, for `gmatch`.
void keep_string_find(lua_State* L);

}  // namespace moonstate::detail
