#include "tools/checks/old_save.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "diff/listing.hpp"
#include "graph/path.hpp"
#include "tools/recording/line.hpp"

namespace moonstate::detail {
namespace {

/// Without blanks, and with `#` for the numbers that `is_masked`.
template <typename IsMasked>
std::string masked(std::string_view line, IsMasked is_masked) {
  std::string text;
  for (std::size_t at = 0; at < line.size();) {
    const std::size_t digits = std::min(line.find_first_not_of("0123456789", at), line.size()) - at;
    const std::string_view part = line.substr(at, std::max<std::size_t>(digits, 1));
    if (part != " ") text += digits != 0 && is_masked(part) ? "#" : part;
    at += part.size();
  }
  return text;
}

}  // namespace

class OldSaves::Run {
 public:
  Run(OldSaves& all, std::int64_t saved_at, bool joins)
      : all_(all),
        games_(all.games_),
        saved_at_(saved_at),
        joins_(joins),
        game_(all.patched_, options_of(all), all.options_, games_.session, true) {}

  void play(std::uint64_t luck = 0, bool is_control = false) {
    const std::int64_t last = std::min(games_.last_turn(), saved_at_ + all_.options_.play_for);
    try {
      const LoadReport report = game_->begin(games_.state(turn_, is_control), turn_);
      add_errors();
      for (const Problem& problem : report.problems) add(cause_of(problem), problem);
      for (const std::string& line : report.not_arrived)
        add(line.substr(0, line.find(": ")),
            {Code::not_arrived, "", "", 0, "the patch did not arrive in " + line, ""});
      if (luck != 0) game_->world().random = Random::seeded(luck);
      while (look(turn_ == last) && turn_ < last) {
        ++turn_;
        game_->play_turn();
        add_errors();
        compare_lines();
      }
    } catch (const Error& error) {
      for (const Problem& problem : error.problems()) add(cause_of(problem), problem);
    }
  }

  SaveOutcome outcome;
  /// The causes that the last look showed; and for each line that was missed, its text less the tick.
  std::set<std::string> last_seen;
  std::multimap<std::string, std::string> missed_lines;
  std::set<std::string> printed;

 private:
  static Options options_of(OldSaves& all) {
    const std::lock_guard guard(all.mutex_);
    return all.make_options_ ? all.make_options_(true) : Options();
  }

  void add(const std::string& cause, Problem problem) {
    const bool is_difference = problem.code == Code::plays_differently;
    const bool is_doubtful = is_difference && !games_.at(turn_).are_in_step;
    constexpr std::size_t most_differences = 20;
    if (is_difference && (first_sure_ < turn_ || ++differences_ > most_differences)) return;
    if (is_difference && !is_doubtful) first_sure_ = turn_;
    if (!outcome.symptoms
             .try_emplace(cause, SaveOutcome::Symptom{std::move(problem), turn_,
                                                      turn_ == saved_at_ && !is_difference, is_doubtful})
             .second)
      differences_ -= is_difference ? 1 : 0;
  }

  void add_errors() {
    for (const ScriptError& error : game_->playback.value().errors) {
      for (const Problem& problem : error.problems()) {
        if (games_.errors.contains(cause_of(problem))) continue;
        add(cause_of(problem), problem);
        first_sure_ = std::min(first_sure_, turn_ - 1);
      }
    }
  }

  void compare_lines() {
    const TwoGames::Turn& both = games_.at(turn_);
    const std::string tick = std::to_string(game_->world().tick);
    const auto timeless = [&](const std::string& line) {
      return masked(line, [&](std::string_view number) { return number == tick; });
    };
    std::multiset<std::string_view> own(game_.printed().begin(), game_.printed().end());
    for (const std::string& line : joins_ ? std::vector<std::string>() : game_.printed())
      printed.insert(timeless(line));
    std::vector<std::string> missed;
    std::ranges::copy_if(both.printed, std::back_inserter(missed),
                         [&](const std::string& line) { return !own.extract(line); });
    const std::string instead = own.empty() ? "nothing" : spell_string(*own.begin());
    const auto cause_for = [](std::string_view line) {
      return "printed " + masked(line, [](std::string_view) { return true; });
    };
    for (const std::string& line : missed) {
      if (!joins_) missed_lines.emplace(cause_for(line), timeless(line));
      add(cause_for(line),
          {Code::plays_differently, "", "", 0,
           fmt::format("both games print {}, and the loaded one {}", spell_string(line), instead), ""});
      if (both.are_in_step) return;
    }
    if (!own.empty() && both.have_same_output && both.are_in_step)
      add(cause_for(*own.begin()),
          {Code::plays_differently, "", "", 0,
           fmt::format("the loaded game prints {}, and neither game does", instead), ""});
  }

  /// A save that has played long is looked at less often, at turns which it shares with others.
  bool is_due(bool is_last) const {
    const std::int64_t every = all_.options_.every;
    const auto gap = static_cast<std::int64_t>(
        std::bit_floor(static_cast<std::uint64_t>((turn_ - saved_at_) / every / 4) | 1));
    return games_.at(turn_).old_checksum && (is_last || (turn_ - games_.first_turn) / every % gap == 0);
  }

  /// Returns whether there is any use in playing on.
  bool look(bool is_last) {
    if (!is_due(is_last)) return true;
    const TwoGames::Turn& both = games_.at(turn_);
    const std::uint64_t sum = game_->checksum();
    last_seen.clear();
    if (joins_ && (sum == both.new_checksum || join(sum))) return false;
    if (!both.new_checksum || sum == both.old_checksum || first_sure_ < turn_) return true;
    for (const Change& change : diff(games_.state(turn_, true), game_->snapshot(), all_.options_.diff)) {
      // What only the loaded game has may be a migration's own note, but for an item of a list.
      const bool counts = change.kind != Change::Kind::added || any_item_in(change.path).ends_with("[*]");
      if (!counts || !is_path_of_data(change.path) || games_.is_disputed(change.path)) continue;
      const std::string cause = *last_seen.insert("holds " + any_item_in(change.path)).first;
      const std::string message = change.kind == Change::Kind::moved
                                      ? "has another place in the loaded game than in both games"
                                      : fmt::format("is {} in both games, and {} in the loaded one",
                                                    change.before.empty() ? "nil" : change.before,
                                                    change.after.empty() ? "nil" : change.after);
      add(cause, {Code::plays_differently, change.path, "", 0, change.path + " " + message, ""});
    }
    return true;
  }

  bool join(std::uint64_t sum) {
    const std::lock_guard guard(all_.mutex_);
    std::int64_t& latest = all_.states_.try_emplace({turn_, sum}, saved_at_).first->second;
    latest = std::max(latest, saved_at_);
    if (latest != saved_at_) outcome.joined = latest;
    outcome.joined_at = turn_;
    return latest != saved_at_;
  }

  OldSaves& all_;
  const TwoGames& games_;
  std::int64_t saved_at_;
  std::int64_t turn_ = saved_at_;
  bool joins_;
  Trial game_;
  std::size_t differences_ = 0;
  /// The turn of the first finding that is beyond doubt. Later differences are only its effects.
  std::int64_t first_sure_ = INT64_MAX;
};

SaveOutcome OldSaves::try_save(std::int64_t turn) {
  Run run(*this, turn, true);
  run.play();
  return std::move(run.outcome);
}

std::set<std::string> OldSaves::find_lasting(std::int64_t turn, std::uint64_t luck, bool is_control) {
  if (is_control && !games_.at(turn).new_checksum) return {};
  Run run(*this, turn, false);
  run.play(luck, is_control);
  for (const auto& [cause, line] : run.missed_lines) {
    if (is_control || !run.printed.contains(line)) run.last_seen.insert(cause);
  }
  return std::move(run.last_seen);
}

}  // namespace moonstate::detail
