#pragma once

#include <moonstate/detail/lua.hpp>

namespace moonstate::detail {

/// Makes `@moonstate/game`. May raise.
void open_game_module(lua_State* L);
/// The part of it that means something in a host's own state.
void open_saving_functions(lua_State* L);

/// A function's stand-in. Its upvalue is the old name.
int call_missing(lua_State* L);

/// `os.exit`, after the saves that scripts have asked for.
int exit_after_saves(lua_State* L);

int game_call(lua_State* L);
int finish_game_call(lua_State* L, int status, lua_KContext context);

}  // namespace moonstate::detail
