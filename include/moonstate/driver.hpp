#pragma once

#include <cstdint>
#include <functional>
#include <moonstate/saver.hpp>
#include <string>

namespace moonstate {

/// How the tools play an engine that has a Saver. They may have several of its states at once, on any
/// threads.
///
/// `boot`, `post` and `tick` run in a protected call, so they may raise Lua errors, or throw.
struct Driver {
  /// A new state with its libraries and bindings. The tools give it their own `print`, and close it.
  std::function<lua_State*()> make_state;
  /// Loads the scripts of that Source.
  std::function<void(lua_State* L, Saver& saver, const Source& source)> boot;
  /// The event's arguments are the whole stack.
  std::function<void(lua_State* L, const std::string& event)> post;
  /// Ticks count from 1. What the recording passes to them, such as `dt`, is the whole stack.
  std::function<void(lua_State* L, std::int64_t tick)> tick;
  /// Optional: the options of that state's Saver. Flags, and the tools' own folder for slots, override them.
  std::function<SaverOptions(lua_State* L)> options = {};
  /// Optional: what the engine does after a load.
  std::function<void(lua_State* L, const LoadReport& report)> loaded = {};
};

}  // namespace moonstate
