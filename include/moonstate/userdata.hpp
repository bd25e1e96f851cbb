#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string>

struct lua_State;

namespace moonstate {

/// A type of userdata that another binder makes, such as sol2 or the C API. It is known by its metatable.
///
/// An object of a type that is not declared is saved by name if the base holds it, and is otherwise refused.
/// Hooks may throw, and may raise Lua errors.
struct UserdataType {
  using Save = std::function<nlohmann::json(lua_State* L, int index)>;
  /// Pushes a new object. The data is untrusted.
  using Load = std::function<void(lua_State* L, const nlohmann::json& data)>;

  /// Its objects are saved and rolled back by the hooks, with their user values. A load or a rollback puts a
  /// new userdata in the place of the old one, so the host must not keep its address.
  static UserdataType saved(std::string name, Save save, Load load) {
    return {std::move(name), std::move(save), std::move(load), {}, false};
  }
  /// Its objects, such as textures, are found again by their paths in the new boot. One that play made is
  /// refused.
  static UserdataType asset(std::string name) { return {std::move(name), {}, {}, {}, false}; }
  /// Hooks for all light userdata, which have no metatable.
  static UserdataType light(Save save, Load load) {
    return {"light", std::move(save), std::move(load), {}, true};
  }

  /// What saves call it. Unless `push_metatable` is set, it is also what `luaL_newmetatable` was given.
  std::string name;
  Save save;
  Load load;
  std::function<void(lua_State* L)> push_metatable;
  bool is_light = false;
};

}  // namespace moonstate
