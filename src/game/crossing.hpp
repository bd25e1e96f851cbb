#pragma once

#include "game/game_state.hpp"

namespace moonstate::detail {

enum class Crossing { up, down, sideways };

/// Carries `game.shared`, and the first value in `Kept::cargo`, from the top state to the next, whose
/// `Kept::cargo` then has that value as `arrival`.
void cross(GameState& from, GameState& to, Crossing way);

}  // namespace moonstate::detail
