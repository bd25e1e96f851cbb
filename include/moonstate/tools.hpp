#pragma once

#include <moonstate/diff.hpp>
#include <moonstate/driver.hpp>
#include <moonstate/game.hpp>

// What the command does for CI and for editors, as calls for a game that needs its own engine's bindings.
namespace moonstate {

/// Events by the tick at whose start they happen, and what the host passes to `update`.
class Recording {
 public:
  struct Event {
    std::string name;
    /// An array, in which null is nil.
    nlohmann::json arguments = nlohmann::json::array();
  };

  /// Reads JSON Lines such as `{"tick": 3, "event": "talk", "args": ["guard"]}`. An Error starts with
  /// `label:line`.
  static Recording parse(std::string_view text, std::string_view label = "input");
  std::string to_text() const;
  /// Posts the events of the game's next tick.
  void feed(Game& game) const;

  /// Feeds them, and plays that tick with its extra values.
  void play_tick(Game& game) const;

  std::multimap<std::int64_t, Event> events;
  /// Arrays such as `[dt]`, from lines such as `{"tick": 1, "extra": [0.016]}`. Each holds until the next.
  std::map<std::int64_t, nlohmann::json> extras = {};
};

/// Notes a player's input, so that a bug report is a save and a recording. Post and tick through it.
///
/// Values must be plain data that JSON holds exactly; any other is refused before it reaches the game. When a
/// load or a rollback turns the clock back, it forgets the later ticks.
class Recorder {
 public:
  /// With a file, each tick's lines are written before it is played, so they outlast a crash.
  explicit Recorder(Game& game, std::filesystem::path file = {});

  void post(std::string event, Values arguments = {});
  void tick(const Values& extra = {});
  const Recording& recording() const { return recording_; }

 private:
  void write(const Recording& lines, bool anew) const;

  Game* game_;
  std::filesystem::path file_;
  Recording recording_;
  std::vector<Recording::Event> posted_;
};

/// Throws Error unless the snapshot has what a game's save, or a lone value's, must have. Reading it has
/// shown that the file is whole; only `Game::restore` can tell whether it fits a game.
void validate(const Snapshot& snapshot);

struct VerifyOptions {
  std::int64_t ticks = 0;
  /// Save and load at every this many ticks.
  std::int64_t every = 1;
  Recording input;
  /// Where to start, instead of at tick 0.
  std::optional<Snapshot> start;
  /// Gets the number of ticks played so far.
  std::function<void(std::int64_t)> on_progress;
  /// To play an engine with a Saver, and no Game.
  std::optional<Driver> driver = {};
};

/// Where a game that is saved and loaded first differs from one that is not.
struct Divergence {
  std::int64_t tick = 0;
  /// One line, with the first path or printed line that differs.
  std::string message;
  std::vector<Change> changes;
};

/// Tries the promise: plays the game straight, beside a twin that is saved and loaded into a new Game at each
/// tick, and whose clock is set wrong. Returns nothing if they agree. `make_options` is called for each Game,
/// and is told whether it is for the twin; slots go to temporary folders. Throws if the straight run fails,
/// whether or not `on_error` is set.
/// Where `verify` is a macro, as in Unreal, call it as `(moonstate::verify)(...)`.
std::optional<Divergence>(verify)(const Source& source, const VerifyOptions& options,
                                  const std::function<Options(bool is_twin)>& make_options = {});

/// What went wrong with an older game's saves in a patched one.
struct PatchReport {
  struct Finding {
    /// Of the first save that shows it.
    std::int64_t tick = 0;
    Problem problem;
  };

  /// How many saves were tried.
  std::int64_t saves = 0;
  /// Each distinct refusal, loss and script error, once.
  std::vector<Finding> findings;
};

/// Plays the old game and saves it at each tick; loads each save in the patched game, and plays one tick
/// there. A tick at which the old game refuses to save is passed over. Throws if the old game fails or never
/// saves.
PatchReport verify_patch(const Source& old, const Source& patched, const VerifyOptions& options,
                         const std::function<Options(bool is_patched)>& make_options = {});
/// As JSON it follows schemas/verify.schema.json.
std::string render(const PatchReport& report, RenderOptions::Format format = RenderOptions::Format::text);

/// LuaLS definitions for `game`, FastList, the bindings and the aliases, and a `.luarc.json` that finds them
/// and keeps the settings of the game's present one. The keys are paths from the game's root.
/// A `.luarc.json` or `.luarc.jsonc` with comments is left alone; if it lacks a setting, the whole that it
/// should hold comes as `suggested_editor_settings`.
std::map<std::string, std::string> editor_files(const Source& source, const Bindings& bindings = {});
inline constexpr const char* suggested_editor_settings = ".moonstate/suggested-settings.json";

}  // namespace moonstate
