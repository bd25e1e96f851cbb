#pragma once

#include <moonstate/bindings.hpp>

namespace moonstate::detail {

using BoundType = std::pair<const std::type_index, TypeBinding>;

/// What scripts hold for an object that the engine owns: its id if its type has hooks, or else its address.
struct Reference {
  void* address = nullptr;
  nlohmann::json id;
};

/// Completes a Game's own copy of the bindings: adds the types of pointers, hands methods down to derived
/// types, and ties each parameter to its type. Fails where one is not bound.
void link_bindings(Bindings& bindings);

/// The object as one of the type `to`; null if it is none.
void* cast_object(const Bindings& bindings, const BoundType& from, void* object, std::type_index to);

/// The Lua type that a parameter takes, as LuaLS spells it.
std::string type_name(const Bindings& bindings, const Parameter& parameter);

}  // namespace moonstate::detail
