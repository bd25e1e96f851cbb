#pragma once

#include "document/refusal.hpp"
#include "script/bindings/foreign_types.hpp"
#include "script/bindings/host_objects.hpp"
#include "vm/heap.hpp"
#include "vm/layout/heap_view.hpp"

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

  /// As `StateTraits::save_object`.
  bool define(const HeapView& heap, Raw userdata, bool has_booted, Graph& graph, NodeId id) const;
};

}  // namespace moonstate::detail
