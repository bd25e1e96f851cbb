#pragma once

#include <moonstate/detail/lua.hpp>
#include <moonstate/limits.hpp>
#include <string_view>

// What the functions of the Lua module share. No Lua error may pass a C++ object that has a destructor.
namespace moonstate::lua_module {

/// Pushes the text or an error, and says which. Never raises.
inline bool try_push(lua_State* L, std::string_view text) {
  lua_pushcfunction(L, [](lua_State* inner) {
    const auto* bytes = static_cast<const std::string_view*>(lua_touserdata(inner, 1));
    lua_pushlstring(inner, bytes->data(), bytes->size());
    return 1;
  });
  lua_pushlightuserdata(L, &text);
  return lua_pcall(L, 1, 1, 0) == LUA_OK;
}

/// `work` returns how many results it has left, or -1 for an error on top. What it throws becomes an error
/// too.
template <typename Work>
int results_of(lua_State* L, Work work) {
  try {
    if (const int results = work(); results >= 0) return results;
  } catch (const std::exception& error) {
    try_push(L, error.what());
  }
  return lua_error(L);
}

inline int give_text(lua_State* L, std::string_view text) { return try_push(L, text) ? 1 : -1; }

inline std::string_view text_in(lua_State* L, int index) {
  return lua_type(L, index) == LUA_TSTRING ? std::string_view(lua_tostring(L, index), lua_rawlen(L, index))
                                           : "?";
}

/// If the option on top is a limit, reads it. May raise.
inline bool read_limit(lua_State* L, Limits& limits) {
  const std::string_view key = text_in(L, -2);
  if (key != "save_bytes" && key != "nesting") return false;
  const lua_Integer number = lua_tointeger(L, -1);
  if (number < 1 || number > lua_Integer{1} << 31)
    luaL_error(L, "the option '%s' is out of range", key.data());
  if (key == "nesting") {
    limits.nesting = static_cast<int>(number);
  } else {
    limits.save_bytes = static_cast<std::size_t>(number);
  }
  return true;
}

/// `moonstate.saver(options)`.
int new_saver(lua_State* L);

}  // namespace moonstate::lua_module
