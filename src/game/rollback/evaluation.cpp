// Looking at a game without changing it: whatever happens meanwhile is rolled back.
#include "game/calls.hpp"
#include "game/rollback/checkpoint.hpp"
#include "realm/inspect/describe.hpp"
#include "script/bindings/host_values.hpp"

namespace moonstate {

using namespace detail;

namespace {

template <typename Look>
auto and_roll_back(Runner& runner, Look look) {
  const Checkpoint now = take_checkpoint(runner);
  std::optional<decltype(look())> result;
  try {
    result.emplace(look());
  } catch (...) {
    roll_back(runner, now);
    throw;
  }
  roll_back(runner, now);
  return std::move(*result);
}

template <typename Read>
auto look_at(Runner& runner, std::size_t index, const std::string& expression, Read read) {
  return and_roll_back(runner, [&] {
    const Runner::Call call(runner);
    Realm& state = runner.state_at(index);
    state.runtime->is_muted = true;
    return read(state, run_typed_code(state, "return " + expression));
  });
}

}  // namespace

Snapshot Game::snapshot(const Checkpoint& checkpoint) {
  const auto held = runner();
  return and_roll_back(*held, [&] {
    roll_back(*held, checkpoint);
    return snapshot();
  });
}

std::string State::inspect(const std::string& expression) const {
  return look_at(*Runner::hold(runner_), index_, expression, write_out);
}

Value State::evaluate(const std::string& expression) const {
  const auto held = Runner::hold(runner_);
  Value value = look_at(*held, index_, expression, [](Realm& state, int count) {
    return count == 0 ? Value() : value_at(state.L(), -count, false);
  });
  note_result(*held, value);
  return value;
}

}  // namespace moonstate
