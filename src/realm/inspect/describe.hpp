#pragma once

// Values and calls, in words for people.
#include <moonstate/game.hpp>

#include "realm/realm.hpp"

namespace moonstate::detail {

/// A call of a Lua function. It is good for as long as that call lasts.
struct CallFrame {
  lua_State* thread;
  lua_Debug record;
};
using CallStack = std::vector<CallFrame>;

/// Innermost first, from a level on.
CallStack calls_of(lua_State* thread, int level = 0);

struct WaitingTask {
  /// Without its frames.
  TaskInfo info;
  CallStack calls;
};
/// In the order in which they began to wait.
std::vector<WaitingTask> waiting_tasks(Realm& state);
/// With their frames.
std::vector<TaskInfo> describe_tasks(Realm& state, std::vector<WaitingTask> tasks);

/// Pushes the name and then the value of each local of a call, or else of each upvalue. Returns how many
/// pairs. May raise.
int push_variables(lua_State* L, const CallFrame& call, bool of_upvalues);

/// The top `count` values of the main thread, each written as Lua would have it, down to some levels. It pops
/// them.
std::vector<std::string> write_each(Realm& state, int count, int levels);
/// The same as one text.
std::string write_out(Realm& state, int count);

}  // namespace moonstate::detail
