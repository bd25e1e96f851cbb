#include <moonstate/tools.hpp>
#include <set>

#include "base/fail.hpp"
#include "tools/player.hpp"
#include "tools/scratch_slots.hpp"

namespace moonstate {
namespace {

class PatchTrial {
 public:
  PatchTrial(const Source& patched, const VerifyOptions& options,
             const std::function<Options(bool)>& make_options)
      : patched_(patched), options_(options), make_options_(make_options) {}

  Options options_for(bool is_patched, const detail::ScratchSlots& slots) const {
    Options options = make_options_ ? make_options_(is_patched) : Options();
    options.saves = slots.folder();
    options.waits_for_saves = true;
    options.print = [](std::string_view) {};
    options.on_error = nullptr;
    return options;
  }

  void try_save(const Snapshot& saved) {
    ++report.saves;
    const detail::ScratchSlots slots;
    Options options = options_for(true, slots);
    options.on_error = [&](const ScriptError& error) { add(saved.tick(), error.problems()); };
    const Limits limits = options.limits;
    const auto game = detail::Player::make(patched_, std::move(options), options_.driver);
    try {
      add(saved.tick(), game->restore(Snapshot::from_bytes(saved.to_bytes(limits), limits)).problems);
      if (game->has_ended()) return;
      game->play_tick(options_.input);
    } catch (const Error& error) {
      add(saved.tick(), error.problems());
    }
  }

  PatchReport report;

 private:
  /// A value's path, and what a script's error says of values, differ from tick to tick.
  static std::string cause_of(const Problem& problem) {
    std::string cause = problem.code == Code::script_error && problem.line != 0 ? "" : problem.message;
    if (const std::size_t at = cause.find(problem.path);
        problem.code != Code::change_dropped && at != std::string::npos)
      cause.erase(at, problem.path.size());
    return fmt::format("{} {}:{} {}", name_of(problem.code), problem.file, problem.line, cause);
  }

  void add(std::int64_t tick, std::span<const Problem> problems) {
    for (const Problem& problem : problems) {
      if (seen_.insert(cause_of(problem)).second) report.findings.push_back({tick, problem});
    }
  }

  const Source& patched_;
  const VerifyOptions& options_;
  const std::function<Options(bool)>& make_options_;
  std::set<std::string> seen_;
};

}  // namespace

PatchReport verify_patch(const Source& old, const Source& patched, const VerifyOptions& options,
                         const std::function<Options(bool)>& make_options) {
  if (options.ticks < 0 || options.every < 1)
    detail::fail("verify needs 0 or more ticks, and a save every 1 or more");
  PatchTrial trial(patched, options, make_options);
  const detail::ScratchSlots slots;
  const auto player = detail::Player::make(old, trial.options_for(false, slots), options.driver);
  detail::Player& game = *player;
  if (options.start) {
    game.restore(*options.start);
  } else {
    game.start();
  }
  for (std::int64_t played = 0;; ++played) {
    const bool is_last = played == options.ticks || game.has_ended();
    std::optional<Snapshot> saved;
    try {
      if (played % options.every == 0 || is_last) saved = game.snapshot();
    } catch (const Error& error) {
      if (error.code() != Code::unsaveable || (is_last && trial.report.saves == 0)) throw;
    }
    if (saved) trial.try_save(*saved);
    if (options.on_progress) options.on_progress(played);
    if (is_last) return std::move(trial.report);
    game.play_tick(options.input);
  }
}

}  // namespace moonstate
