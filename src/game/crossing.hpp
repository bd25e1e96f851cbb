#pragma once

#include "game/game_state.hpp"
#include "persist/parcel.hpp"

namespace moonstate::detail {

/// `up_again` carries a value into a state that already has its copy of `game.shared`, and leaves that as it
/// is.
enum class Crossing { up, down, sideways, up_again };

struct Delivery {
  Crossing way;
  Parcel parcel;
  /// For tables that belong to the state below, their place in its `Kept::lent`.
  std::vector<std::pair<NodeId, lua_Integer>> loans;
};

/// Packs `game.shared`, and takes the first value out of `Kept::cargo`.
Delivery send(GameState& from, Crossing way);
/// Leaves that value in `Kept::cargo`, as `arrival`.
void receive(GameState& to, const Delivery& delivery);

}  // namespace moonstate::detail
