#pragma once

// Lua's headers, with the linkage that its library has. Lua's own lua.hpp always says C, which is wrong for a
// stock Lua compiled as C++. cmake/MoonstateLua.cmake finds out which it is. Nothing here is API.
#ifndef MOONSTATE_LUA_CXX_LINKAGE
extern "C" {
#endif
#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>
#ifndef MOONSTATE_LUA_CXX_LINKAGE
}
#endif
