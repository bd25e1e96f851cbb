// Looking at a game without changing it: whatever happens meanwhile is rolled back.
#include "game/calls.hpp"
#include "game/inspection.hpp"
#include "rollback/checkpoint.hpp"
#include "script/bindings/host_values.hpp"

namespace moonstate {

using namespace detail;

namespace {

template <typename Look>
auto and_roll_back(Engine& engine, Look look) {
  const Checkpoint now = take_checkpoint(engine);
  std::optional<decltype(look())> result;
  try {
    result.emplace(look());
  } catch (...) {
    roll_back(engine, now);
    throw;
  }
  roll_back(engine, now);
  return std::move(*result);
}

template <typename Read>
auto look_at(Engine& engine, std::size_t index, const std::string& expression, Read read) {
  return and_roll_back(engine, [&] {
    const Engine::Call call(engine);
    GameState& state = engine.state_at(index);
    state.runtime->is_muted = true;
    return read(state, run_typed_code(state, "return " + expression));
  });
}

}  // namespace

Snapshot Game::snapshot(const Checkpoint& checkpoint) {
  const auto held = engine();
  return and_roll_back(*held, [&] {
    roll_back(*held, checkpoint);
    return snapshot();
  });
}

std::string State::inspect(const std::string& expression) const {
  return look_at(*Engine::hold(engine_), index_, expression, write_out);
}

Value State::evaluate(const std::string& expression) const {
  const auto held = Engine::hold(engine_);
  Value value = look_at(*held, index_, expression, [](GameState& state, int count) {
    return count == 0 ? Value() : value_at(state.L(), -count, false);
  });
  note_result(*held, value);
  return value;
}

}  // namespace moonstate
