#pragma once

#include <moonstate/userdata.hpp>
#include <span>

#include "vm/layout/heap_view.hpp"

// The userdata of other binders, which the host has declared. Nothing here raises.
namespace moonstate::detail {

/// Fails where two have one name, or one has only half of its hooks.
void check_userdata_types(std::span<const UserdataType> types);

/// Their metatables as they are now: a binder may make one at its first use.
class ForeignTypes {
 public:
  ForeignTypes() = default;
  ForeignTypes(lua_State* L, std::span<const UserdataType> types);

  /// Null unless the value is a userdata, light or full, of one of them.
  const UserdataType* type_of(const HeapView& heap, Raw value) const;
  /// Every userdata that has a finalizer still to run, and every one of a type without a finalizer that has
  /// hooks or, `with_assets`, not. It needs the layout and a stopped collector.
  std::vector<Raw> list_live_userdata(lua_State* L, bool with_assets) const;
  /// Nil where there is none yet.
  const std::vector<std::pair<Raw, const UserdataType*>>& metatables() const { return metatables_; }

 private:
  std::vector<std::pair<Raw, const UserdataType*>> metatables_;
};

// These run the hooks, and throw only Error.
nlohmann::json save_foreign(lua_State* L, const UserdataType& type, Raw object);
/// Pushes the new object.
void load_foreign(lua_State* L, const UserdataType& type, const nlohmann::json& data);

}  // namespace moonstate::detail
