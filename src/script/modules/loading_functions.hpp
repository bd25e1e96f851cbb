#pragma once

#include <moonstate/detail/lua.hpp>
#include <string_view>

// `load`, `loadfile` and `dofile`, for text alone and through the game's Source. Everything here may raise.

namespace moonstate::detail {

int base_load(lua_State* L);
int base_loadfile(lua_State* L);
int base_dofile(lua_State* L);
int finish_dofile(lua_State* L, int status, lua_KContext context);

/// Pushes the path by which the Source has the file that a script has spelt so. Or else it pushes why there
/// is none, and returns false.
bool push_file_path(lua_State* L, std::string_view spelt);

}  // namespace moonstate::detail
