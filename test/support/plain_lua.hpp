#pragma once

#include <fmt/format.h>

#include <moonstate/detail/lua.hpp>
#include <moonstate/moonstate.hpp>

namespace support {

/// A lua_State such as an engine would have of its own.
class PlainLua {
 public:
  PlainLua() : L(luaL_newstate()) { luaL_openlibs(L); }
  PlainLua(const PlainLua&) = delete;
  PlainLua& operator=(const PlainLua&) = delete;
  ~PlainLua() { lua_close(L); }

  /// Leaves what the code returns on the stack.
  void run(const std::string& code) const {
    if (luaL_dostring(L, code.c_str())) throw std::runtime_error(lua_tostring(L, -1));
  }
  bool holds(const std::string& condition) const {
    run("return " + condition);
    const bool is_true = lua_toboolean(L, -1) != 0;
    lua_settop(L, 0);
    return is_true;
  }
  moonstate::Snapshot capture(const std::string& code) const {
    run(code);
    moonstate::Snapshot snapshot = moonstate::capture(L, -1);
    lua_settop(L, 0);
    return snapshot;
  }
  void restore_as(const char* global, const moonstate::Snapshot& snapshot) const {
    moonstate::restore(L, snapshot);
    lua_setglobal(L, global);
  }

  lua_State* L;
};

/// The snapshot of what some Lua code returns.
inline moonstate::Snapshot value_of(const std::string& code) { return PlainLua().capture(code); }

}  // namespace support
