#pragma once

#include <moonstate/diff.hpp>
#include <moonstate/driver.hpp>
#include <moonstate/game.hpp>
#include <moonstate/recording.hpp>

// What the command does for CI and for editors, as calls for a game that needs its own engine's bindings.
namespace moonstate {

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
  /// Hears what is no finding, such as an event of the input that reaches no script.
  std::function<void(std::string_view)> on_note = {};
  /// For `verify`: the names that the host passes to `State::draw`.
  std::vector<std::string> draws = {};
  /// For `verify_patch` and `golden_run`: what may differ.
  DiffOptions diff = {};
  /// For `verify_patch`: how many ticks each old save plays on, and how many are tried at once. 0 is all
  /// cores, or one where the Options have code of the host's, which may not bear threads.
  std::int64_t play_for = 600;
  unsigned jobs = 0;
};

/// Where two runs that should agree first differ.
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

/// Tries a game for netcode: at each tick it goes back `depth` ticks, plays those again, and compares.
std::optional<Divergence> verify_rollback(const Source& source, const VerifyOptions& options,
                                          std::int64_t depth,
                                          const std::function<Options()>& make_options = {});

/// Plays a session to its end, and returns where it first leaves its trail.
std::optional<Divergence> replay(const Source& source, const VerifyOptions& options,
                                 const std::function<Options()>& make_options = {});

/// Compares a whole run with a golden file, and returns the changes: the first along its trail, and then
/// those of the final state. With `update` it writes the file instead, and leaves what is ignored or
/// tolerated as it was.
std::vector<Change> golden_run(const Source& source, const VerifyOptions& options,
                               const std::filesystem::path& file, bool update = false,
                               const std::function<Options()>& make_options = {});

/// What went wrong with an older game's saves in a patched one.
struct PatchReport {
  struct Finding {
    /// Of the first save that shows it.
    std::int64_t tick = 0;
    Problem problem;
    /// The tick at which it shows.
    std::int64_t seen_at = 0;
    /// A command that repeats it. Only the command fills it in.
    std::string command = {};
  };

  /// How many saves were tried.
  std::int64_t saves = 0;
  /// Each once: refusals, losses, script errors that the patched game alone does not have, and what a loaded
  /// game prints or holds where the two games agree on something else.
  std::vector<Finding> findings;
  /// What harms no save: the parts of the patch that did not arrive, and the errors of the patched game
  /// alone.
  std::vector<Finding> notes = {};
};

/// Plays the old game, the patched one, and each save of the old game in the patched one. A tick at which the
/// old game refuses to save is passed over. Throws if the old game fails or never saves.
PatchReport verify_patch(const Source& old, const Source& patched, const VerifyOptions& options,
                         const std::function<Options(bool is_patched)>& make_options = {});
/// As JSON it follows schemas/verify.schema.json.
std::string render(const PatchReport& report, RenderOptions::Format format = RenderOptions::Format::text);
/// The same for the outcome of another check, which has played that many ticks.
std::string render(const std::optional<Divergence>& found, std::int64_t ticks,
                   RenderOptions::Format format = RenderOptions::Format::text);

/// LuaLS definitions for `game`, FastList, the bindings and the aliases, and a `.luarc.json` that finds them
/// and keeps the settings of the game's present one. The keys are paths from the game's root.
/// A `.luarc.json` or `.luarc.jsonc` with comments is left alone; if it lacks a setting, the whole that it
/// should hold comes as `suggested_editor_settings`.
std::map<std::string, std::string> editor_files(const Source& source, const Bindings& bindings = {});
inline constexpr const char* suggested_editor_settings = ".moonstate/suggested-settings.json";

}  // namespace moonstate
