#include "tools/checks/two_games.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "base/path_text.hpp"
#include "diff/listing.hpp"
#include "tools/recording/line.hpp"

namespace moonstate::detail {
namespace {

std::vector<std::string> lines_in_both(const std::vector<std::string>& a, const std::vector<std::string>& b) {
  std::multiset<std::string_view> others(b.begin(), b.end());
  std::vector<std::string> both;
  for (const std::string& line : a) {
    if (others.extract(line)) both.push_back(line);
  }
  return both;
}

/// Nothing while it cannot be saved.
std::optional<Snapshot> try_snapshot(Player& player) {
  try {
    return player.snapshot();
  } catch (const Error& error) {
    if (error.code() != Code::unsaveable) throw;
    return std::nullopt;
  }
}

bool is_of_timing(const Change& change) {
  const std::size_t tasks = change.path.find(".<tasks>");
  const bool is_state = change.path.find_first_of(".[<") == std::string::npos;
  return is_state ||
         (tasks != std::string::npos && (change.path.ends_with(".ticks") || change.path.ends_with(".event") ||
                                         change.path.find('.', tasks + 1) == std::string::npos));
}

}  // namespace

std::string cause_of(const Problem& problem) {
  std::string cause = problem.code == Code::script_error && problem.line != 0 ? "" : problem.message;
  if (const std::size_t at = cause.find(problem.path);
      problem.code != Code::change_dropped && at != std::string::npos)
    cause.erase(at, problem.path.size());
  return fmt::format("{} {}:{} {}", name_of(problem.code), problem.file, problem.line, cause);
}

std::string any_item_in(std::string_view path) {
  std::string general;
  for (std::size_t at = 0; at < path.size(); ++at) {
    general += path[at];
    const std::size_t end = path[at] == '[' ? path.find_first_not_of("0123456789", at + 1) : at + 1;
    if (end == at + 1 || end == std::string_view::npos || path[end] != ']') continue;
    general += '*';
    at = end - 1;
  }
  return general;
}

TwoGames::TwoGames(const Source& old, const Source& patched, const VerifyOptions& options,
                   const std::function<Options(bool)>& make_options)
    : session(options.input) {
  Trial before(old, make_options ? make_options(false) : Options(), options, session);
  if (!session.session) before->playback.value().growing = &session;
  before->on_note = options.on_note;
  limits_ = before.limits;
  before.begin();
  first_turn = before->turn();
  // From here on it is a session to all but the old game, which still adds to it. A patch may rename the
  // game.
  if (!session.session && !options.start)
    session.seed = session.seed.value_or(before->world().options().seed);
  session.session = {Program(patched, options.driver.has_value()).manifest().name,
                     options.start ? 0 : first_turn};
  Trial after(patched, make_options ? make_options(true) : Options(), options, session, true);
  std::filesystem::create_directories(states_.folder());
  try {
    after.begin();
  } catch (const Error& error) {
    // Each save will say so, if it is the load that fails.
    if (!options.start && !session.calls.contains(first_turn))
      throw error.about("the patched game cannot start");
  }

  const bool has_begun = after->turn() == first_turn && after->has_started();
  for (std::int64_t played = 0;; ++played) {
    Turn& turn =
        turns_.emplace_back(turns_.empty() ? Turn{.are_in_step = has_begun, .have_same_chance = true}
                                           : Turn{.are_in_step = turns_.back().are_in_step,
                                                  .have_same_chance = turns_.back().have_same_chance});
    for (const ScriptError& error : after->playback.value().errors) {
      for (const Problem& problem : error.problems())
        errors.try_emplace(cause_of(problem), PatchReport::Finding{last_turn(), problem, last_turn()});
    }
    turn.printed = lines_in_both(before.printed(), after.printed());
    turn.have_same_output =
        turn.printed.size() == before.printed().size() && turn.printed.size() == after.printed().size();
    turn.have_same_chance &= before->world().random.words == after->world().random.words;
    turn.are_in_step &= before.printed().size() == after.printed().size() && turn.have_same_chance;
    const bool is_last = played >= options.ticks || before->has_ended();
    if (played % options.every == 0 || is_last) compare(before, after, turn);
    // The last save plays a tick too.
    if (played > options.ticks) turn.has_old_save = false;
    if (played > options.ticks || before->has_ended()) break;
    before->play_turn();
    has_begun ? after->play_turn() : after->playback->rewind();
    if (options.on_progress) options.on_progress(played / 2);
  }
  if (std::ranges::none_of(turns_, &Turn::has_old_save)) before->snapshot();
}

void TwoGames::compare(Trial& old, Trial& patched, Turn& turn) {
  const std::optional<Snapshot> before = try_snapshot(*old);
  if (!before) return;
  turn.has_old_save = true;
  turn.old_checksum = old->checksum();
  keep(last_turn(), false, *before);
  const std::optional<Snapshot> after = patched->has_started() ? try_snapshot(*patched) : std::nullopt;
  if (!after) return;
  turn.new_checksum = patched->checksum();
  keep(last_turn(), true, *after);
  for (const Change& change :
       turn.old_checksum == turn.new_checksum ? std::vector<Change>() : diff(*before, *after)) {
    turn.have_same_chance &= change.path != "<random>";
    turn.are_in_step &= turn.have_same_chance && !is_of_timing(change);
    disputed_.insert(any_item_in(change.path));
  }
}

void TwoGames::keep(std::int64_t turn, bool is_patched, const Snapshot& state) const {
  const std::filesystem::path file = states_.folder() / fmt::format("{}-{}", turn, is_patched);
  if (!(std::ofstream(file, std::ios::binary) << state.to_bytes(limits_)).flush())
    fail_to_write(path_text(file), "write", {errno, std::generic_category()});
}

Snapshot TwoGames::state(std::int64_t turn, bool is_patched) const {
  return Snapshot::read(states_.folder() / fmt::format("{}-{}", turn, is_patched), limits_);
}

bool TwoGames::is_disputed(const std::string& path) const {
  const std::string general = any_item_in(path);
  for (std::size_t end = general.size(); end != 0 && end != std::string::npos;
       end = general.find_last_of(".[", end - 1)) {
    if (disputed_.contains(general.substr(0, end))) return true;
  }
  return std::ranges::any_of(std::array{general + ".", general + "["}, [&](const std::string& start) {
    const auto below = disputed_.lower_bound(start);
    return below != disputed_.end() && below->starts_with(start);
  });
}

}  // namespace moonstate::detail
