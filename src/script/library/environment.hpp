#pragma once

#include <moonstate/detail/lua.hpp>

// The globals as scripts see them. Data lives in one table for the state, above the base. Each script's
// `_ENV` is a proxy for it that holds the script's own functions; modules share one more, which holds none.
// Everything here may raise.
namespace moonstate::detail {

void open_environments(lua_State* L);

/// The scrub: takes the functions that scripts have assigned out of sight of all but their owners. Its cost
/// follows their number.
void scrub(lua_State* L);

bool is_environment(lua_State* L, int index);
/// `rawget` that looks through a proxy, though not into the base. It replaces the key on top by the value.
int raw_get(lua_State* L, int table);
/// Pushes a plain table with what `pairs` shows of an environment.
void push_visible_globals(lua_State* L, int environment);
/// Pushes the environment of the nearest Lua function that is running.
void push_calling_environment(lua_State* L);

int base_rawget(lua_State* L);
int base_rawset(lua_State* L);
int base_setmetatable(lua_State* L);

/// If the error on top is for calling a function that another script owns, adds who does and what to do.
void explain_foreign_call(lua_State* L);

}  // namespace moonstate::detail
