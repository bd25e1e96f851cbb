#pragma once

#include <lua.hpp>
#include <string_view>

namespace moonstate::detail {

/// For a path such as `app.tick`, which starts at a global, a module or `(registry)`: pushes the table that
/// has its last name, or nil, and returns that name. It is raw. May raise.
std::string_view push_holder_of(lua_State* L, std::string_view path);

}  // namespace moonstate::detail
