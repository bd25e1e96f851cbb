#pragma once

#include <moonstate/detail/lua.hpp>

// What the script that called the running C function does with its results. It needs the layout, and never
// raises.
namespace moonstate::detail {

enum class ResultUse {
  other,
  /// They go straight into a generic `for`, where no script can see them.
  loop,
  /// The same, and its body always leaves it.
  single_round,
  /// The first is only tested, or compared with nil.
  test,
};

/// They may pass through tail calls, and through the C function `relay`.
ResultUse use_of_results(lua_State* L, lua_CFunction relay);

}  // namespace moonstate::detail
