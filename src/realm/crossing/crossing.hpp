// A transition is a small save. What is handed over is captured in one state and loaded into the other.
#pragma once

#include "realm/crossing/module_view.hpp"

namespace moonstate::detail {

/// `up_again` carries a value into a state that already has its copy of `game.shared`, and leaves that as it
/// is.
enum class Crossing : std::uint8_t { up, down, sideways, up_again };

struct Delivery {
  Crossing way;
  ModuleView view;
  Datum shared;
  Datum data;
  /// The label of each stand-in that it holds.
  Datum stand_ins;
  /// All that those lead to, in the order of a walk.
  std::vector<NodeId> nodes;
  /// Those to which tables alone lead, as opposed to metatables and functions.
  NodeMap<bool> is_data;
  /// The modules' objects that hold functions of the sender's scripts. The receiver's own stay as they are.
  NodeMap<bool> stays_behind;
  /// For tables that belong to the state below, their place in its `Registry::lent`.
  std::vector<std::pair<NodeId, lua_Integer>> loans;
  /// The modules that the receiver must have run.
  std::set<std::string> files;
  /// Those in which the objects are sought. One module may have put what it made in another.
  std::set<std::string> viewed_files;
  SavedCode code;
};

/// Captures `game.shared`, and the value on top of the state's stack, which it pops.
Delivery send(Realm& from, Crossing way);
/// Pushes that value on this state's stack.
void receive(Realm& to, Delivery delivery);

/// The modules' objects that hold a function of a state's own scripts, or something that cannot be saved.
NodeMap<bool> find_holders_of_private_values(const ModuleView& view, const Makers& makers);

}  // namespace moonstate::detail
