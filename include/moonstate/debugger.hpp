#pragma once

#include <memory>
#include <moonstate/recording.hpp>

namespace moonstate {

struct DebugOptions {
  Recording input;
  /// Where to start, instead of where the input does.
  std::optional<Snapshot> start = {};
  /// To play an engine whose states come from `Saver::new_state`, and no Game.
  std::optional<Driver> driver = {};
  /// How many ticks `resume` may go past the first. By default: to the end of a session, or far past typed
  /// input.
  std::optional<std::int64_t> ticks = {};
  std::size_t history_bytes = std::size_t{256} << 20;
};

/// Moves through a game's run, by ticks and by lines, forward and back. The terminal and editors are fronts
/// on it.
///
/// It reaches a line by playing its tick again, so looking changes nothing. The Options' `print`, `on_error`
/// and `on_notice` hear each thing once. Ticks are counted as a Recording counts them. A call that fails
/// throws Error.
class Debugger {
 public:
  struct Stop {
    /// `tick` is the end of one; `start` and `end` are those of the run.
    enum class Reason { tick, step, breakpoint, change, error, paused, start, end };

    Reason reason = Reason::tick;
    std::int64_t tick = 0;
    /// The line that is about to run, and its text. The file is empty where no script is running.
    std::string file = {};
    int line = 0;
    std::string text = {};
    /// Such as "hero.hp: 20 -> 14", or the error.
    std::string message = {};
    /// Of the breakpoint or the watch.
    int id = 0;
  };
  struct Breakpoint {
    int id = 0;
    std::string file;
    /// The first that has code, from the one that was asked for.
    int line = 0;
  };
  /// A call: `task` counts along `tasks()`, and `frame` along its frames.
  struct Call {
    std::size_t task = 0;
    std::size_t frame = 0;
  };
  /// The way to a value, or to the variables of a call.
  struct Place {
    enum class Start { expression, locals, upvalues, globals };

    Call call;
    Start start = Start::expression;
    std::string expression = {};
    /// Each is a place among the `children` of what comes before.
    std::vector<std::size_t> steps = {};
  };
  struct Variable {
    std::string name;
    std::string value;
    std::string type;
    std::size_t children = 0;
  };

  /// It stands before the game's start. No script has run.
  Debugger(const Source& source, Options options = {}, const DebugOptions& debugging = {});
  Debugger(Debugger&&) noexcept;
  Debugger& operator=(Debugger&&) noexcept;
  ~Debugger();

  /// Where it is.
  const Stop& stop() const;
  /// Those that it can go to without playing.
  std::int64_t first_tick() const;
  std::int64_t last_tick() const;
  std::string game_name() const;

  /// These end at the end of a tick, or of one in which a script fails. `step` first finishes the present
  /// tick, and forgets any later `set` or `reload`.
  Stop step(std::int64_t ticks = 1);
  Stop go_to(std::int64_t tick);
  /// To the next breakpoint, change of a watched value or error; and back to the last.
  Stop resume(std::optional<std::int64_t> ticks = std::nullopt);
  Stop reverse();
  /// By a line of this function, across its waits; into a call; out of this one.
  Stop next();
  Stop prev();
  Stop into();
  Stop out();
  /// Goes to the line that last changed the value that a path leads to. If none did, it stays and says so.
  Stop why(const std::string& path, Call call = {0, 0});
  /// From any thread, or a signal's handler: ends the call that is running. For a tick that never ends,
  /// repeat it.
  void interrupt() noexcept;

  /// The file may be the end of a path, if only one has that end.
  Breakpoint add_breakpoint(const std::string& file, int line, const std::string& condition = "");
  /// These return an id. The first follows its path, and the second stays with the table that it has now.
  int watch(const std::string& path, Call call = {0, 0});
  int watch(const Place& place);
  /// 0 removes all.
  void remove(int id);

  /// The first is the one that is running; between ticks it has no frames. The rest are waiting.
  std::vector<TaskInfo> tasks();
  Variable inspect(const Place& place);
  std::vector<Variable> children(const Place& place, std::size_t first = 0, std::size_t count = SIZE_MAX);
  /// The first tick at whose end an expression was true.
  std::optional<std::int64_t> when(const std::string& expression);
  /// At the end of a tick: a value as plain data; the state; its events, errors and notices.
  Value value_at(std::int64_t tick, const std::string& expression);
  Snapshot snapshot(std::int64_t tick);
  std::vector<std::string> notes(std::int64_t tick) const;

  /// These first finish the tick, and forget the later ones. `arguments` are Lua values, or a JSON array.
  void set(const std::string& assignment, Call call = {0, 0});
  void post(const std::string& event, const std::string& arguments = "");
  /// From then on, ticks that are played anew use the edited scripts, earlier ones too.
  LoadReport reload();
  /// The session up to the end of the present tick.
  Recording recording();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace moonstate
