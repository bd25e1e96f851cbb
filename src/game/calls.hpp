#pragma once

#include "game/engine.hpp"

// What the host's calls into a game have in common.
namespace moonstate::detail {

/// A handle or an object may have changed by the time of a replay.
void note_values(Engine& engine, const Values& values);
/// The host may change an object that it is given.
void note_result(Engine& engine, const Value& value);
/// What the host does to its own data cannot be replayed, so the outcome is noted.
void note_host_data(Engine& engine);
/// That, and the input that is waiting.
void note_surroundings(Engine& engine);

/// Makes a call, and notes it for a History to make again. `call` must own what it captures.
template <typename Call>
auto perform(Engine& engine, Call call, const Values& arguments) {
  if (engine.journal != nullptr && engine.is_at_rest()) {
    note_values(engine, arguments);
    engine.journal->calls.emplace_back([&engine, call, arguments] { call(engine, arguments); });
  }
  return call(engine, arguments);
}

/// Starts the function on top as a task. May raise.
void call_as_task(lua_State* L, const Values& arguments, Reply& reply);

/// Compiles what someone typed, with the state's globals, and calls it. Returns how many results it left.
int run_typed_code(GameState& state, const std::string& code);

}  // namespace moonstate::detail
