#pragma once

#include "game/engine.hpp"

namespace moonstate::detail {

Checkpoint take_checkpoint(Engine& engine);
void roll_back(Engine& engine, const Checkpoint& checkpoint);

}  // namespace moonstate::detail
