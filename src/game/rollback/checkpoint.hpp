#pragma once

#include "game/runner.hpp"

namespace moonstate::detail {

Checkpoint take_checkpoint(Runner& runner);
void roll_back(Runner& runner, const Checkpoint& checkpoint);

}  // namespace moonstate::detail
