#pragma once

#include <chrono>
#include <exception>
#include <functional>

#include "game/runner.hpp"
#include "realm/inspect/describe.hpp"
#include "tools/player.hpp"

namespace moonstate::detail {

/// One moment inside a turn. A turn that is played again has the same, in the same order.
struct TraceEvent {
  /// A line is about to run; a call has returned to the middle of one; a task has failed; a coroutine has,
  /// and `coroutine.wrap` raises its error again; or no script is at work.
  enum class Kind : std::uint8_t { line, return_to, error, passed_error, seam };

  /// Those of the running task, and then of the tasks that started it.
  CallStack calls() const;
  /// How many calls its thread has, of C functions too.
  int depth() const;
  /// The same, sooner if the guess is close.
  int depth_near(int guess) const;
  /// Whether that is at most `most`.
  bool is_within(int most) const;
  /// Whether what runs next is a script, or a C function that one has called.
  bool is_in_script() const;

  Kind kind = Kind::seam;
  /// From 1.
  std::int64_t index = 0;
  /// Null for a seam at the end of a turn.
  lua_State* thread = nullptr;
  lua_Debug* record = nullptr;
  std::string_view message = {};
};

/// Tells a listener of each event of a turn, and ends the turn early where that asks.
class Tracer final : public Probe {
 public:
  /// Returns whether it has heard enough.
  using Listener = std::function<bool(const TraceEvent&)>;

  explicit Tracer(Player& player) : player_(player) { player.world().probe = this; }
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer() override { player_.world().probe = nullptr; }

  /// Without a listener no hook is set. Returns whether `play` ran to its end; if not, the game is good only
  /// for a rollback. It throws what the listener throws.
  bool run(const std::function<void()>& play, const Listener& listener);
  bool is_ending_early() const { return is_ending_; }
  /// Events so far.
  std::int64_t count() const { return count_; }
  void interrupt() noexcept;

  std::atomic<bool> is_interrupted = false;

 private:
  using Clock = std::chrono::steady_clock;

  void hear_new_state(lua_State* L) noexcept override;
  void hear_seam(lua_State* L) noexcept override { tell({TraceEvent::Kind::seam, 0, L}); }
  void hear_failure(lua_State* L, lua_State* thread) noexcept override;
  void hear_passed_error(lua_State* thread) noexcept override {
    tell({TraceEvent::Kind::passed_error, 0, thread});
  }
  static void hook(lua_State* L, lua_Debug* record);
  static void set_hook(lua_State* thread);
  void tell(TraceEvent event) noexcept;
  void end_early() noexcept;

  Player& player_;
  const Listener* listener_ = nullptr;
  std::int64_t count_ = 0;
  bool is_telling_ = false;
  bool is_ending_ = false;
  std::exception_ptr failure_;
  /// Of a run without hooks; the end of time at any other moment.
  std::atomic<Clock::time_point> began_ = Clock::time_point::max();
};

}  // namespace moonstate::detail
