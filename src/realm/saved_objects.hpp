#pragma once

#include "graph/refusal.hpp"
#include "script/bindings/foreign_types.hpp"
#include "script/bindings/host_objects.hpp"
#include "upgrade/baseline/baseline.hpp"

namespace moonstate::detail {

/// What a save is to hold for one userdata.
struct SavedObject {
  enum class Kind { data, asset, refused };

  Kind kind = Kind::refused;
  std::string type;
  nlohmann::json data;
  Refusal refusal;
  bool is_self_contained = false;

  // These run the host's hooks, on the game's thread.
  static SavedObject of_bound(const HostObjects::Entry& entry);
  static SavedObject of_foreign(lua_State* L, const UserdataType& type, Raw userdata);
  static SavedObject of_unknown(const HeapView& heap, Raw userdata);

  /// As `StateTraits::save_object`. `baseline` is null during boot.
  bool define(const HeapView& heap, Raw userdata, const Baseline* baseline, Graph& graph, NodeId id) const;
};

}  // namespace moonstate::detail
