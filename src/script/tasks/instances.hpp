#pragma once

#include <lua.hpp>

namespace moonstate::detail {

/// `game.instances(class)`: the tables in the game's reach that have it as a metatable or inherit from it,
/// oldest first.
int game_instances(lua_State* L);

}  // namespace moonstate::detail
