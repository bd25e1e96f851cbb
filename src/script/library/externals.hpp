#pragma once

#include <lua.hpp>

#include "capture/state_traits.hpp"

// What belongs to the process and not to the game: no save holds it, and no load changes it. Everything here
// may raise.
namespace moonstate::detail {

/// `game.external(name_or_table, ...)`.
int game_external(lua_State* L);
/// At the end of boot: gives the tables that were passed as such the paths at which scripts have them.
void name_external_tables(lua_State* L);
/// Pushes a table from each name to what it stands for now, and from that of each userdata and C function
/// inside.
void push_external_values(lua_State* L);
/// Before a capture or a load.
void read_externals(lua_State* L, const Inspector& inspector, StateTraits& traits);
/// Gives each path the value that it has in the table at `values`.
void put_back_externals(lua_State* L, int values);

}  // namespace moonstate::detail
