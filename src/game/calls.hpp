#pragma once

#include "game/runner.hpp"

// What the host's calls into a game have in common.
namespace moonstate::detail {

/// A handle or an object may have changed by the time of a replay.
void note_values(Runner& runner, const Values& values);
/// The host may change an object that it is given.
void note_result(Runner& runner, const Value& value);
/// What the host does to its own data cannot be replayed, so the outcome is noted.
void note_host_data(Runner& runner);
/// That, and the input that is waiting.
void note_surroundings(Runner& runner);

/// Makes a call, and notes it for a History to make again. `call` must own what it captures.
template <typename Call>
auto perform(Runner& runner, Call call, const Values& arguments) {
  if (runner.journal != nullptr && runner.is_at_rest()) {
    note_values(runner, arguments);
    runner.journal->calls.emplace_back([&runner, call, arguments] { call(runner, arguments); });
  }
  return call(runner, arguments);
}

/// Starts the function on top as a task. May raise.
void call_as_task(lua_State* L, const Values& arguments, Reply& reply);

/// Compiles what someone typed, with the state's globals, and calls it. Returns how many results it left.
int run_typed_code(Realm& state, const std::string& code);

}  // namespace moonstate::detail
