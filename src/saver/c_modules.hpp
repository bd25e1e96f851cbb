#pragma once

#include <lua.hpp>
#include <set>
#include <string>
#include <string_view>

// The C modules that scripts require are part of the base from then on. Everything here may raise.
namespace moonstate::detail {

/// Pushes the value of one that has been required before, or else nil. To open it twice would give it two
/// names.
bool push_known_c_module(lua_State* L, std::string_view name);
/// Before a `require`, since the module may add types to the registry.
void note_registry_before(lua_State* L, std::string_view name);
/// After it, with its two results on top: names what the module holds, and returns true, if it is one of C.
bool adopt_c_module(lua_State* L, std::string_view name);
void list_c_modules(lua_State* L, std::set<std::string, std::less<>>& names);
/// For a load. It runs no Lua file, and passes over a module that is not there.
void require_c_module(lua_State* L, std::string_view name);

}  // namespace moonstate::detail
