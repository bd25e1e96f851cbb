#pragma once

#include <atomic>

struct lua_State;

namespace moonstate::detail {

/// What a debugger hears of a game besides Lua's own hooks. None of it raises or throws.
class Probe {
 public:
  virtual ~Probe() = default;

  virtual void hear_new_state(lua_State* L) noexcept = 0;
  /// A task has waited or ended.
  virtual void hear_seam(lua_State* L) noexcept = 0;
  /// Nothing will catch the error whose message is on top of `L`. The calls of `thread` are still there.
  virtual void hear_failure(lua_State* L, lua_State* thread) noexcept = 0;
  /// A coroutine has failed, and is about to be closed so that its caller can raise the error.
  virtual void hear_passed_error(lua_State* thread) noexcept = 0;

  /// The thread that has been resumed last, for breaking into a tick that never ends.
  std::atomic<lua_State*> running = nullptr;
};

}  // namespace moonstate::detail
