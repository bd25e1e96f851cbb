#include "game/runner.hpp"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "base/fail.hpp"
#include "game/host_options.hpp"
#include "script/bindings/host_values.hpp"
#include "script/tasks/scheduler.hpp"

namespace moonstate::detail {
namespace {

void with_arguments(Realm& state, std::string_view name, const Values& arguments,
                    void (*send)(lua_State*, int)) {
  protect(state.L(), [&](lua_State* L) {
    push_text(L, name);
    push_values(L, arguments);
    luaL_checkstack(L, LUA_MINSTACK, "too many arguments");
    send(L, 1);
  });
}

}  // namespace

Runner::Runner(Source source, Options options)
    : options_(prepare_options(std::move(options))), program(std::make_shared<Program>(std::move(source))) {}

std::shared_ptr<Runner> Runner::hold(const std::weak_ptr<Runner>& runner) {
  std::shared_ptr<Runner> held = runner.lock();
  if (!held || !held->has_game) fail("the Game has been destroyed, replaced or moved from");
  return held;
}

Runner::Call::~Call() {
  if (--runner_.calls_ != 0) return;
  runner_.requests_.clear();
  runner_.moved_.clear();
  runner_.failure_ = nullptr;
}

void Runner::print(std::string_view line) {
  if (running_tape() != nullptr && (repeat == Repeat::no || repeat == Repeat::resimulation))
    tape->hear_print(line);
  if (repeat != Repeat::no) return;
  if (options_.print) return options_.print(line);
  std::fwrite(line.data(), 1, line.size(), stdout);
  std::fputc('\n', stdout);
}

void Runner::notify(std::string message) {
  if (repeat == Repeat::no && options_.on_notice) notices_.push_back(std::move(message));
}

void Runner::report(const ScriptError& error) {
  if (repeat != Repeat::no && repeat != Repeat::resimulation) return;
  if (running_tape() != nullptr) tape->hear_error(error);
  try {
    if (!options_.on_error) throw error;  // NOLINT(*-by-value*): the same path as a callback that throws.
    options_.on_error(error);
  } catch (...) {
    if (!failure_) failure_ = std::current_exception();
  }
}

void Runner::request(Runtime& from, Request request) {
  if (request.is_transition()) {
    if (std::ranges::any_of(moved_, [&](const auto& state) { return state.lock().get() == &from; }))
      fail("a second transition from the state '{}' in one tick", from.name);
    const auto is_sender = [&](const auto& state) { return state->runtime.get() == &from; };
    if (!stack.empty() && !is_sender(stack.back()) && std::ranges::any_of(stack, is_sender))
      fail("the state '{}' is covered, so it cannot make a transition", from.name);
  }
  if (repeat == Repeat::boot) return;
  if (request.is_transition()) moved_.push_back(from.weak_from_this());
  requests_.emplace_back(from.weak_from_this(), std::move(request));
}

bool Runner::has_queued_save() const {
  return std::ranges::any_of(requests_,
                             [](const auto& entry) { return entry.second.kind == Request::Kind::save; });
}

void Runner::expect_rest(std::string_view action) const {
  if (calls_ != 0) fail("cannot {} while a script is running", action);
}

void Runner::expect_open() const {
  if (closings_ != 0) fail("the host cannot reach a state while one boots or is being restored");
}

Realm& Runner::state_at(std::size_t index) {
  expect_open();
  if (stack.empty()) fail("the game has {}", has_started ? "ended" : "not started");
  if (index >= stack.size()) fail("there is no state {}: the stack holds {}", index, stack.size());
  return *stack[index];
}

void Runner::dispatch(Realm& state, std::string_view name, const Values& arguments) {
  with_arguments(state, name, arguments, detail::dispatch);
}

void Runner::emit(Realm& state, std::string_view event, const Values& arguments) {
  with_arguments(state, event, arguments, detail::emit);
}

void Runner::replace_stack(Stack states) {
  // A checkpoint may keep a state that has left.
  for (const auto& state : stack) {
    state->runtime->announce_ending();
    state->is_replaced = state->runtime->is_muted = true;
  }
  for (const auto& state : states) state->is_replaced = state->runtime->is_muted = false;
  stack = std::move(states);
}

void Runner::put_host_data_back(const nlohmann::json& data) {
  const Closed closed(*this);
  if (options_.save_host && options_.load_host && options_.save_host() != data) options_.load_host(data);
}

void Runner::keeping_host_data(const std::function<void()>& discard) {
  const nlohmann::json data =
      options_.save_host && options_.load_host ? options_.save_host() : nlohmann::json();
  discard();
  put_host_data_back(data);
}

void Runner::run_outermost(const std::function<void()>& work) {
  std::exception_ptr failure;
  try {
    const Call call(*this);
    work();
    finish_call();
  } catch (...) {
    failure = std::current_exception();
  }
  for (const std::string& notice : std::exchange(notices_, {})) options_.on_notice(notice);
  if (failure) std::rethrow_exception(failure);
}

void Runner::play_tick(const Values& extra) {
  expect_rest("tick");
  run([&] {
    if (stack.empty()) return;
    Realm& state = top();
    // A bad value is refused before anything has changed.
    if (!std::ranges::all_of(extra, &Value::is_data))
      protect(state.L(), [&](lua_State* L) { push_values(L, extra); });
    ++tick;
    ++progress.turn;
    ++state.runtime->counters->clock;
    if (repeat == Repeat::no) announce_saves(options_.waits_for_saves, "saves");
    for (const Input& input : std::exchange(posted, {})) {
      try {
        emit(state, input.event, input.arguments);
      } catch (const Error& error) {
        report(ScriptError(fmt::format("the event '{}': {}", input.event, error.what()), ""));
      }
    }
    protect(state.L(), [&](lua_State* L) {
      resume_due_tasks(L);
      lua_pushliteral(L, "update");
      lua_pushinteger(L, tick);
      push_values(L, extra);
      luaL_checkstack(L, LUA_MINSTACK, "too many arguments");
      detail::dispatch(L, 1);
    });
  });
}

void Runner::finish_call() {
  constexpr int most_requests = 1000;
  for (int count = 0; !requests_.empty(); ++count) {
    if (count == most_requests)
      fail("scripts asked for {} transitions, saves and loads in one tick: they must be in a loop", count);
    auto [from, request] = std::move(requests_.front());
    requests_.pop_front();
    if (request.kind == Request::Kind::exit && repeat == Repeat::no)
      std::exit(request.status);  // NOLINT(*-mt-unsafe)
    if (stack.empty() || request.kind == Request::Kind::exit) continue;
    if (request.kind == Request::Kind::save) {
      serve_save(asker_of(from.lock().get()), request);
    } else if (request.kind == Request::Kind::load) {
      serve_load(asker_of(from.lock().get()), request);
    } else if (from.lock() == top().runtime) {
      // Any other is of a state that a load has replaced, or that never came to be.
      change_state(std::move(request));
    }
  }
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace moonstate::detail
