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

/// For a call that the host makes to a game that is to have started by then.
Taping tape_call(Runner& runner, const HostCall& call);

/// Makes a call, puts it on any tape, and notes it for a History to make again. `call` must own what it
/// captures.
template <typename Call>
auto perform(Runner& runner, HostCall taped, Call call, const Values& arguments) {
  taped.arguments = arguments;
  const Taping taping = tape_call(runner, taped);
  if (runner.journal != nullptr && runner.is_at_rest()) {
    note_values(runner, arguments);
    runner.journal->calls.emplace_back([&runner, call, arguments] { call(runner, arguments); });
  }
  return call(runner, arguments);
}

/// Carries the game over to those scripts.
LoadReport reload_with(Runner& runner, const std::shared_ptr<const Program>& program);

/// The first key under which the host keeps that value there, if it does.
std::optional<std::string> key_of_kept(Runtime& runtime, const Handle& value);

/// Starts the function on top as a task. May raise.
void call_as_task(lua_State* L, const Values& arguments, Reply& reply);

/// Compiles what someone typed, with the state's globals, and calls it. Returns how many results it left.
int run_typed_code(Realm& state, const std::string& code);

}  // namespace moonstate::detail
