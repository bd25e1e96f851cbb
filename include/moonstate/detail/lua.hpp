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

#if LUA_VERSION_NUM != 504 || !defined(LUA_VERSION_RELEASE_NUM) || LUA_VERSION_RELEASE_NUM < 50404
#error "moonstate needs Lua 5.4.4 or a later 5.4"
#endif
