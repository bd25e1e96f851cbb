#include "debug/tracer.hpp"

#include <algorithm>
#include <utility>
#include "vm/layout/object_lists.hpp"

namespace moonstate::detail {

namespace {

/// Nothing past the thread's outermost call.
std::optional<bool> is_of_lua(lua_State* thread, int level) {
  lua_Debug frame;
  if (lua_getstack(thread, level, &frame) == 0) return std::nullopt;
  lua_getinfo(thread, "f", &frame);
  const bool is_so = lua_iscfunction(thread, -1) == 0;
  lua_pop(thread, 1);
  return is_so;
}

}  // namespace

bool TraceEvent::is_in_script() const {
  for (int level = 1; kind == Kind::return_to; ++level) {
    if (const std::optional<bool> is_so = is_of_lua(thread, level); is_so != false) return is_so.has_value();
  }
  return kind == Kind::line;
}

CallStack TraceEvent::calls() const {
  if (kind == Kind::seam) return {};
  CallStack all = calls_of(thread, kind == Kind::return_to ? 1 : 0);
  const auto add = [&](lua_State* outer) {
    if (outer != thread) std::ranges::copy(calls_of(outer), std::back_inserter(all));
  };
  const Runtime& runtime = Runtime::of(thread);
  for (const RunningTask* task = runtime.running; task != nullptr; task = task->outer) add(task->thread);
  add(runtime.L());
  return all;
}

bool TraceEvent::is_within(int most) const {
  lua_Debug frame;
  return lua_getstack(thread, kind == Kind::return_to ? most + 1 : most, &frame) == 0;
}

int TraceEvent::depth_near(int guess) const {
  while (!is_within(guess)) ++guess;
  while (guess > 0 && is_within(guess - 1)) --guess;
  return guess;
}

int TraceEvent::depth() const {
  int above = 1;
  while (!is_within(above)) above *= 2;
  int below = -1;
  while (above - below > 1) {
    const int middle = (above + below) / 2;
    (is_within(middle) ? above : below) = middle;
  }
  return above;
}

void Tracer::set_hook(lua_State* thread) {
  const int budget = Vm::of(thread).hook_count();
  lua_sethook(thread, hook, LUA_MASKLINE | LUA_MASKRET | (budget != 0 ? LUA_MASKCOUNT : 0), budget);
}

void Tracer::hook(lua_State* L, lua_Debug* record) {
  Runtime& runtime = Runtime::of(L);
  auto* self = static_cast<Tracer*>(runtime.world.probe);
  const int budget = runtime.vm.hook_count();
  if (self != nullptr && self->listener_ == nullptr && self->is_interrupted &&
      self->began_.load() != Clock::time_point::max())
    self->end_early();
  if (self != nullptr && self->is_ending_) {
    if (record->event != LUA_HOOKRET && !self->is_telling_) luaL_error(L, "the debugger has ended this tick");
    return;
  }
  // A checkpoint may have the hook of an earlier run.
  if (self == nullptr || self->listener_ == nullptr)
    return lua_sethook(L, Vm::count_instructions, budget != 0 ? LUA_MASKCOUNT : 0, budget);
  if (record->event == LUA_HOOKCOUNT) return Vm::count_instructions(L, record);
  // The boot of a load is no part of play.
  const Game* game = self->player_.game();
  if (game != nullptr && static_cast<Runner&>(runtime.world).repeat == Runner::Repeat::boot) return;
  // What C code calls for itself need not be the same each time that a turn is played.
  if (record->event == LUA_HOOKRET && is_of_lua(L, 0) != true && is_of_lua(L, 1) != true) return;
  self->tell(
      {record->event == LUA_HOOKLINE ? TraceEvent::Kind::line : TraceEvent::Kind::return_to, 0, L, record});
}

void Tracer::tell(TraceEvent event) noexcept {
  if (listener_ == nullptr || is_telling_ || is_ending_) return;
  is_telling_ = true;
  event.index = ++count_;
  try {
    if ((*listener_)(event)) end_early();
  } catch (...) {
    failure_ = std::current_exception();
    end_early();
  }
  is_telling_ = false;
}

void Tracer::end_early() noexcept {
  is_ending_ = true;
  // Nothing that is left of the turn may reach a slot.
  player_.playback->first_open = INT64_MAX;
  for (Realm* state : listener_ == nullptr ? player_.realms() : std::vector<Realm*>())
    std::ranges::for_each(list_threads(state->L()), set_hook);
}

void Tracer::hear_new_state(lua_State* L) noexcept {
  running = L;
  if (listener_ != nullptr || is_ending_) set_hook(L);
}

void Tracer::hear_failure(lua_State* L, lua_State* thread) noexcept {
  tell({TraceEvent::Kind::error, 0, thread, nullptr, text_at(L, -1)});
}

bool Tracer::run(const std::function<void()>& play, const Listener& listener) {
  count_ = 0;
  is_ending_ = false;
  running = nullptr;
  for (Realm* state : player_.realms()) {
    running = state->L();
    if (!listener) continue;
    set_hook(state->L());
    std::ranges::for_each(list_threads(state->L()), set_hook);
  }
  listener_ = listener ? &listener : nullptr;
  if (!listener) began_ = Clock::now();
  const std::shared_ptr<void> finish(nullptr, [this](void*) {
    began_ = Clock::time_point::max();
    listener_ = nullptr;
    is_ending_ = false;
  });
  try {
    play();
    tell({});
  } catch (const Error&) {
    if (!is_ending_) throw;
  }
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  return !is_ending_;
}

void Tracer::interrupt() noexcept {
  is_interrupted = true;
  // Lua lets a hook be set on a thread that is running. That is a last resort, for a tick that seems never to
  // end.
  const Clock::time_point began = began_;
  if (lua_State* thread = running; thread != nullptr && began != Clock::time_point::max() &&
                                   Clock::now() - began > std::chrono::milliseconds(500))
    lua_sethook(thread, hook, LUA_MASKCOUNT, 1);
}

}  // namespace moonstate::detail
