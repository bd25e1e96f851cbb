#pragma once

#include "realm/saved_code.hpp"
#include "upgrade/name/transfer.hpp"

namespace moonstate::detail {

/// `up_again` carries a value into a state that already has its copy of `game.shared`, and leaves that as it
/// is.
enum class Crossing { up, down, sideways, up_again };

struct Delivery {
  Crossing way;
  Transfer transfer;
  /// For tables that belong to the state below, their place in its `Registry::lent`.
  std::vector<std::pair<NodeId, lua_Integer>> loans;
  SavedCode code;
};

/// Names `game.shared`, and the value on top of the state's stack, which it pops.
Delivery send(Realm& from, Crossing way);
/// Pushes that value on this state's stack.
void receive(Realm& to, const Delivery& delivery);

}  // namespace moonstate::detail
