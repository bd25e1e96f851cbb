#include "tools/checks/golden.hpp"

#include <algorithm>
#include <set>

#include "base/path_text.hpp"
#include "diff/listing.hpp"
#include "document/document.hpp"
#include "tools/checks/trial.hpp"

namespace moonstate {
namespace detail {

Golden::Golden(std::filesystem::path file, bool updates, DiffOptions options, const Limits& limits,
               std::int64_t ticks, std::int64_t every)
    : file_(std::move(file)),
      updates_(updates),
      options_(std::move(options)),
      limits_(limits),
      ticks_(ticks) {
  if (!updates && !std::filesystem::exists(file_))
    fail("{}: there is no such golden file; make it with --update", path_text(file_));
  try {
    expected = Snapshot::read(file_, limits);
    const nlohmann::json trail = expected->document().trail();
    if (!trail.is_null()) golden_trail_ = about(path_text(file_), [&] { return Trail::read(trail); });
  } catch (const Error&) {
    if (!updates) throw;
  }
  if (updates) trail_.emplace(options_, every);
  if (!updates && golden_trail_) trail_.emplace(golden_trail_->options(), golden_trail_->every);
}

void Golden::watch(Player& player) {
  if (!trail_) return;
  std::optional<Snapshot> state;
  try {
    if (trail_->every == 0 || played_ % trail_->every == 0) state = player.snapshot();
  } catch (const Error& error) {
    if (error.code() != Code::unsaveable) throw;
  }
  // A long run of a large game would take too long with every tick.
  constexpr std::int64_t most_values = 2'000'000;
  if (trail_->every == 0)
    trail_->every =
        1 + (state ? static_cast<std::int64_t>(state->view().value_count()) : 0) * ticks_ / most_values;
  trail_->add(player.turn(), player.playback.value().printed, state ? &*state : nullptr);
  ++played_;
}

std::vector<Change> Golden::finish(const Snapshot& last) {
  std::vector<Change> changes =
      golden_trail_ ? trail_.value().compare_with(*golden_trail_, options_) : std::vector<Change>();
  const std::vector<Change> at_end = expected ? diff(*expected, last, options_) : std::vector<Change>();
  changes.insert(changes.end(), at_end.begin(), at_end.end());
  if (!updates_) return changes;
  if (golden_trail_ && changes.empty()) return {};

  std::set<std::string> spared;
  for (const Change& change : expected ? diff(*expected, last) : std::vector<Change>())
    spared.insert(change.path);
  for (const Change& change : at_end) spared.erase(change.path);
  if (golden_trail_) trail_.value().keep_tolerated(*golden_trail_);
  const Snapshot state =
      expected ? with_old_values(last, *expected, std::vector(spared.begin(), spared.end())) : last;
  Snapshot(state.document().with_trail(trail_.value().to_json())).write(file_, limits_);
  return {};
}

}  // namespace detail

std::vector<Change> golden_run(const Source& source, const VerifyOptions& options,
                               const std::filesystem::path& file, bool update,
                               const std::function<Options()>& make_options) {
  detail::Trial game(source, make_options ? make_options() : Options(), options, options.input);
  detail::Golden golden(file, update, options.diff, game.limits, options.ticks);
  game->on_note = options.on_note;
  game.begin();
  golden.watch(*game);
  for (std::int64_t played = 0; played < options.ticks && !game->has_ended(); ++played) {
    game->play_turn();
    golden.watch(*game);
  }
  game->finish_saves();
  return golden.finish(game->snapshot());
}

}  // namespace moonstate
