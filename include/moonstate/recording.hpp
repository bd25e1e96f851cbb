#pragma once

// A session as JSON Lines, which replays alone. docs/replays.md has the lines.
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <moonstate/driver.hpp>
#include <moonstate/game.hpp>
#include <optional>
#include <string>

namespace moonstate {

/// What reached a game from outside. It is a few typed events, or a whole session.
///
/// Its ticks count what has been played. They are the game's own until a load turns that clock back or
/// forward.
class Recording {
 public:
  struct Event {
    std::string name;
    /// An array, in which null is nil.
    nlohmann::json arguments = nlohmann::json::array();
  };
  /// What the host did after a tick, such as a `dispatch`.
  struct Call {
    std::string kind;
    std::string name;
    nlohmann::json value = nlohmann::json::array();
    std::size_t state = 0;
    std::string script = {};
  };
  /// What scripts read from a clock, a slot or the profile; or why they could not.
  struct Answer {
    nlohmann::json value;
    std::string failure = {};
  };
  /// Only a whole session has one. Its replay reaches no real slot or clock.
  struct Session {
    std::string game;
    std::int64_t first_tick = 0;
    bool has_prints = true;
  };

  /// Reads lines such as `{"tick": 3, "event": "talk", "args": ["guard"]}`. An Error starts with
  /// `label:line`. A session that was cut short goes as far as its last whole line.
  static Recording parse(std::string_view text, std::string_view label = "input");
  std::string to_text() const;

  /// Posts the events of the game's next tick.
  void feed(Game& game) const;
  /// Plays that tick with all that the recording has for it. A game that has not started begins as the
  /// session did.
  void play_tick(Game& game) const;

  std::multimap<std::int64_t, Event> events;
  /// Arrays such as `[dt]`, from lines such as `{"tick": 1, "extra": [0.016]}`. Each holds until the next.
  std::map<std::int64_t, nlohmann::json> extras = {};
  std::multimap<std::int64_t, Call> calls = {};
  /// By their questions, such as "os.time".
  std::map<std::string, std::multimap<std::int64_t, Answer>, std::less<>> answers = {};

  /// The trail, by which a replay knows that it is on course.
  std::multimap<std::int64_t, std::string> printed = {};
  std::multimap<std::int64_t, std::string> errors = {};
  std::map<std::int64_t, std::uint64_t> checksums = {};

  std::optional<std::int64_t> seed = {};
  std::optional<Session> session = {};
  std::int64_t last_tick = 0;
  /// What messages call it.
  std::string label = "input";
};

struct RecorderOptions {
  /// Unless `keep_ticks` is set, each tick's input is written here before it is played, so it outlasts a
  /// crash.
  std::filesystem::path file;
  /// Keep at least this many of the last ticks and at most twice as many, as a save and what followed; 0
  /// keeps all. The file is then written only when a script fails.
  std::int64_t keep_ticks = 0;
};

/// Notes all that reaches a game from outside while it lasts, so that a bug report is one file. A rollback
/// makes it forget the ticks that were undone. A game's newest Recorder takes over.
class Recorder {
 public:
  /// It hears the calls that go straight to the Game too.
  explicit Recorder(Game& game, std::filesystem::path file = {});
  Recorder(Game& game, RecorderOptions options);
  /// For an engine, after `end_boot`. Post and tick through the Recorder, which calls those of the driver.
  Recorder(Saver& saver, Driver driver, RecorderOptions options = {});
  Recorder(Recorder&&) noexcept;
  Recorder& operator=(Recorder&&) noexcept;
  ~Recorder();

  /// These refuse any value that is not plain data, before it reaches the game.
  void post(std::string event, Values arguments = {});
  void tick(const Values& extra = {});

  Recording recording() const;
  /// Writes that, whole or not at all.
  void write(const std::filesystem::path& file) const;

 private:
  class Reel;
  std::unique_ptr<Reel> reel_;
};

}  // namespace moonstate
