#pragma once

#include "game/game_state.hpp"

namespace moonstate::detail {

/// The top `count` values of the main thread, written as Lua would have them, down to a few levels. It pops
/// them.
std::string write_out(GameState& state, int count);

}  // namespace moonstate::detail
