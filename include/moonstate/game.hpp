#pragma once

#include <future>
#include <moonstate/options.hpp>
#include <moonstate/slots.hpp>
#include <moonstate/source.hpp>

// Qt makes macros of these. Where it has, call `emit_event` and `save_slots`.
#pragma push_macro("emit")
#pragma push_macro("slots")
#undef emit
#undef slots

namespace moonstate {

namespace detail {
class Runner;
struct Moment;
}  // namespace detail

/// A load or a reload took effect, and then `loaded()` or the like failed, with no `on_error` to hear of it.
class ErrorAfterLoad : public ScriptError {
 public:
  ErrorAfterLoad(const ScriptError& error, LoadReport report)
      : ScriptError(error), report_(std::move(report)) {}

  const LoadReport& report() const noexcept { return report_; }

 private:
  LoadReport report_;
};

struct SaveOptions {
  /// With more than 1, the newest saves rotate as `Slots::save` describes.
  int keep = 1;
};

/// How a call into a script went.
struct Reply {
  enum class Status { not_defined, returned, waiting, failed };

  Status status = Status::not_defined;
  /// What it returned.
  Values values;

  /// False where the host should take its default action.
  bool is_defined() const { return status != Status::not_defined; }
};

struct TaskInfo {
  struct Frame {
    std::string function;
    std::string file;
    int line = 0;
    /// Each local's name, and a few words on its value.
    std::vector<std::pair<std::string, std::string>> locals;
  };

  /// The ticks that are left, and the event that it waits for. It has at least one.
  std::optional<std::int64_t> ticks;
  std::optional<std::string> event;
  /// Innermost first.
  std::vector<Frame> frames;
  /// The name of its state.
  std::string state = {};
};

/// An exact copy of a game at one moment, for `Game::rollback`. It holds what no save can, and lives in
/// memory only. Copies are cheap. Use and destroy it on its Game's thread.
class Checkpoint {
 public:
  explicit Checkpoint(std::shared_ptr<const detail::Moment> moment) : moment_(std::move(moment)) {}

  std::int64_t tick() const;
  /// For moonstate's own use.
  const detail::Moment& moment() const { return *moment_; }

 private:
  std::shared_ptr<const detail::Moment> moment_;
};

/// A view of one place on a Game's stack of states, covered or not. Once the stack is lower, or the Game is
/// gone, calls throw.
class State {
 public:
  State(std::weak_ptr<detail::Runner> runner, std::size_t index)
      : runner_(std::move(runner)), index_(index) {}

  std::string name() const;
  std::vector<std::string> scripts() const;

  /// Starts a task for each script that defines `name`. It wakes no task and does not tick.
  void dispatch(const std::string& name, const Values& arguments = {});
  /// The same for what is no part of play. It has a random generator of its own, and no recording or History
  /// hears
  /// of it, so it must leave the state as it is.
  void draw(const std::string& name, const Values& arguments = {});
  /// `dispatch` for one script. Throws Error if there is no such script.
  Reply call(const std::string& script, const std::string& name, const Values& arguments = {});

  Value get(const std::string& global) const;
  void set(const std::string& global, const Value& value);

  /// For the C API: pushes a script's `_ENV`, or without a name the globals as modules see them. Returns the
  /// lua_State that has it on top; pop it before the next call.
  lua_State* push_globals(const std::string& script = "");

  /// Runs a Lua statement with the state's globals. Throws ScriptError.
  void execute(const std::string& code);
  /// The values of a Lua expression, written out for people. Whatever it changes is rolled back.
  std::string inspect(const std::string& expression) const;
  /// Its first value, as `inspect` finds it. A table comes as its `fields`, since no Handle stays valid.
  Value evaluate(const std::string& expression) const;
  /// The tasks that wait, in the order in which they began to.
  std::vector<TaskInfo> tasks() const;

 private:
  std::weak_ptr<detail::Runner> runner_;
  std::size_t index_;
};

/// A game's scripts, running. The host owns the loop.
///
/// One thread at a time may use a Game. A bound function may emit, call, get and set, but not from a top
/// level that boots, or from a migration: that state is not on the stack yet. Whatever ticks, saves, loads or
/// rolls back throws Error while a script is running.
///
/// A call that fails throws Error. A load, a reload or a rollback has then changed nothing, unless it is an
/// ErrorAfterLoad. Transitions, saves and loads that scripts request happen as the outermost call ends.
class Game {
 public:
  /// Reads game.json and finds the states. No script runs yet.
  explicit Game(Source source, Options options = {});
  Game(Game&&) noexcept;
  Game& operator=(Game&&) noexcept;
  /// Waits for saves in the background.
  ~Game();

  /// From game.json.
  std::string name() const;
  std::int64_t version() const;
  double tick_rate() const;

  /// Enters the first state at tick 0. Any call that needs a state does so itself, unless a load came first.
  void start();
  /// Plays one tick; `update` gets the tick and then `extra`. Does nothing once the game has ended.
  void tick(const Values& extra = {});
  std::int64_t current_tick() const;
  /// Whether the last state has been popped.
  bool has_ended() const;

  /// Queues an input event for the start of the next tick. The queue is not saved.
  void post(std::string event, Values arguments = {});
  /// Emits an event in the top state now.
  void emit(const std::string& event, const Values& arguments = {});
  void emit_event(const std::string& event, const Values& arguments = {}) { emit(event, arguments); }
  /// Runs a script's function as a task of the state that it came from.
  Reply call(const Handle& function, const Values& arguments = {});

  /// Has the state that a value came from keep it, in saves and checkpoints too; a top level may do so
  /// through a binding. An empty Handle forgets the key.
  void keep(const std::string& key, const Handle& value);
  /// From the highest state that has that key. Not valid if none has.
  Handle kept(const std::string& key) const;

  std::size_t depth() const;
  /// 0 is the bottom of the stack.
  State state(std::size_t index);
  State top();

  /// Throws Error, with a problem for each value that cannot be saved. `info` is for a save menu.
  Snapshot snapshot(const nlohmann::json& info = nullptr);
  /// Equal for equal states, in any process, on any machine, and across a save and a load: netcode's test for
  /// a desync. It covers what `diff` compares and what `order_note` tells of, and throws where `snapshot`
  /// would.
  std::uint64_t checksum();
  /// Throws Error, with all the problems that can be known before a script runs.
  LoadReport restore(Snapshot snapshot);
  LoadReport restore(Snapshot snapshot, const LoadOptions& options);
  /// Does a whole load beside the running game, migrations too, and then drops it. It returns or throws what
  /// `restore` would, but dispatches nothing, and its scripts print nothing and reach no slot. The host's
  /// data is put back through `save_host` and `load_host`, so it needs both or neither.
  LoadReport try_restore(const Snapshot& snapshot, const LoadOptions& options = {});

  void save(const std::string& slot, const nlohmann::json& info = nullptr);
  void save(const std::string& slot, const nlohmann::json& info, const SaveOptions& options);
  /// Copies the heaps now, and does the rest on another thread. Saves land in order; the future has the
  /// outcome. While two are still being written, it first waits for the older.
  [[nodiscard]] std::future<void> save_in_background(const std::string& slot,
                                                     const nlohmann::json& info = nullptr);
  [[nodiscard]] std::future<void> save_in_background(const std::string& slot, const nlohmann::json& info,
                                                     const SaveOptions& options);
  /// The copies go into a buffer as large as the heaps, which is kept, since fresh memory is many times
  /// slower. The first of these spares the next save that wait. The second gives the buffer back.
  void reserve_save_buffer();
  void release_save_buffer();
  /// Waits for the saves that scripts have in the background, and tells them now how those went.
  void finish_saves();
  LoadReport load(const std::string& slot);
  LoadReport load(const std::string& slot, const LoadOptions& options);
  /// Waits for saves in the background first.
  Slots slots();
  Slots save_slots() { return slots(); }

  /// Reads the scripts again and carries the game over to them. A task inside a changed function restarts.
  LoadReport reload();
  /// Call it between ticks. It reloads once a file that the game uses has changed and then stood still for
  /// 100 ms. If that fails it throws, once, and the old code plays on.
  std::optional<LoadReport> reload_if_changed();

  /// Shares with the last checkpoint every page of memory that has not changed.
  Checkpoint checkpoint();
  /// Goes back, or forward, exactly; a checkpoint serves any number of times.
  void rollback(const Checkpoint& checkpoint);
  /// The save that the game would have made at that checkpoint.
  Snapshot snapshot(const Checkpoint& checkpoint);

  /// Whether scripts are running again what they ran before: a load's boot, a replay or a resimulation. Their
  /// prints are dropped, and a bound function should play no sound.
  bool is_repeating() const;
  /// Runs the host's own catching up after a rollback, as netcode does. Meanwhile the game `is_repeating`,
  /// and scripts do nothing to the slots that the same tick has done before. Their errors are still reported.
  void resimulate(const std::function<void()>& ticks);

  /// For moonstate's own use. Throws Error if the Game has been moved from.
  std::shared_ptr<detail::Runner> runner() const;

 private:
  std::shared_ptr<detail::Runner> runner_;
};

}  // namespace moonstate

#pragma pop_macro("emit")
#pragma pop_macro("slots")
