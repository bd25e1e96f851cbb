#pragma once

#include <filesystem>
#include <moonstate/bindings.hpp>
#include <moonstate/limits.hpp>
#include <moonstate/load.hpp>
#include <moonstate/userdata.hpp>

namespace moonstate {

/// How a Game is set up. Callbacks run on the thread that called the Game.
struct Options {
  Bindings bindings;
  Limits limits;
  std::int64_t seed = 0;
  /// The folder of the slots.
  std::filesystem::path saves = "saves";
  StaleTasks stale_tasks = StaleTasks::fail;
  /// Any of "io", "os" and "debug", added whole to those that game.json names.
  std::vector<std::string> libraries;
  /// Lua's own order for `pairs` and `next`. It is faster, but runs no longer repeat, and a save of a task
  /// that waits inside a traversal is refused.
  bool native_order = false;

  /// Gets each line that scripts print, without its end. By default it goes to standard output.
  std::function<void(std::string_view line)> print;
  /// Gets each error that ends a task, at once; play then goes on. By default the first is thrown when the
  /// call that ran the task ends, and the saves that scripts asked for in that call are not made.
  std::function<void(const ScriptError& error)> on_error;
  /// Hears, for a log, what happens that no call returns: transitions, and what a script's `game.load` had to
  /// drop, restart or migrate. It runs once the call's work is done, so it may use the Game, as to autosave.
  std::function<void(std::string_view message)> on_notice;
  /// Gets each new lua_State before any script runs, with the base as its globals, for binding with sol2 or
  /// the C API. What it registers there is saved by name.
  std::function<void(lua_State* L)> on_new_state;

  /// The engine's own section of each save and checkpoint. `load_host` gets null for a save without one, and
  /// throws to refuse. It runs before the scripts' state is restored, and cannot reach it. If the load then
  /// fails, it is called again with what `save_host` gave just before.
  std::function<nlohmann::json()> save_host;
  std::function<void(const nlohmann::json& data)> load_host;

  Missing missing = Missing::fail;

  /// The tick after a script's save in the background waits for it. That may drop a frame, but runs then
  /// repeat.
  bool waits_for_saves = false;

  /// The types that `on_new_state` binds.
  std::vector<UserdataType> userdata;
  /// A lua_State is about to be closed, replaced or rolled back: drop each `sol::function` and `luaL_ref` of
  /// it. It must not throw.
  std::function<void(lua_State* L)> on_state_ending;
  /// A load, a reload or a rollback has put a lua_State on the stack, and none of its scripts has run since.
  /// It must not throw.
  std::function<void(lua_State* L)> on_state_restored;
};

}  // namespace moonstate
