#pragma once

#include <moonstate/value.hpp>

#include "realm/realm.hpp"

namespace moonstate::detail {

/// Carries out a Plan's `tunings`, wherever the migrations have left the saved values.
class Following {
 public:
  /// While the plan is applied: keeps the objects that it will need. May raise.
  void hold(lua_State* L, Applier& applier, const Plan& plan, const Graph& baseline);
  void run(Realm& state, std::span<const Plan::Tuning> tunings, LoadReport& report);

 private:
  /// For each entry in turn: its table, its key, the saved value and the new one.
  Handle values_;
};

}  // namespace moonstate::detail
