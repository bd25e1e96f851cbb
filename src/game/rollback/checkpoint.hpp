#pragma once

#include "game/runner.hpp"

namespace moonstate::detail {

Checkpoint take_checkpoint(Runner& runner);
/// It does not start the game.
Checkpoint take_checkpoint_as_it_is(Runner& runner);
void roll_back(Runner& runner, const Checkpoint& checkpoint);

}  // namespace moonstate::detail
