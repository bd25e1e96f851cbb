#pragma once

#include "game/engine.hpp"

// What the host's calls into a game have in common.
namespace moonstate::detail {

/// A handle or an object may have changed by the time of a replay.
inline void note_arguments(Engine& engine, const Values& arguments) {
  if (!std::ranges::all_of(arguments, &Value::is_data)) ++engine.unrepeatable;
}

/// Makes a call, and notes it for a History to make again. `call` must own what it captures.
template <typename Call>
auto perform(Engine& engine, Call call, const Values& arguments) {
  if (engine.journal != nullptr && engine.is_at_rest()) {
    note_arguments(engine, arguments);
    engine.journal->emplace_back([call, arguments] { call(arguments); });
  }
  return call(arguments);
}

/// Starts the function on top as a task. May raise.
void call_as_task(lua_State* L, const Values& arguments, Reply& reply);

/// Compiles what someone typed, with the state's globals, and calls it. Returns how many results it left.
int run_typed_code(GameState& state, const std::string& code);

}  // namespace moonstate::detail
