#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "cli/commands.hpp"
#include "tools/checks/golden.hpp"

namespace moonstate::cli {
namespace {

volatile std::sig_atomic_t was_interrupted = 0;

void interrupt(int signal) {
  was_interrupted = 1;
  // A second one ends a script that never yields.
  std::signal(signal, SIG_DFL);
}

void reload_changes(Game& game) {
  try {
    const auto report = game.reload_if_changed();
    if (!report) return;
    say(fmt::format("reloaded at tick {}", game.current_tick()));
    for (const std::string& line : report->lines()) say(line);
  } catch (const Error& error) {
    say(fmt::format("not reloaded, so the old code plays on: {}", full_text(error)));
  }
}

/// Waits for the next tick. After a stall, play goes on from now and does not race to catch up.
void keep_pace(detail::Player& game, bool watches, std::chrono::steady_clock::time_point& next) {
  using namespace std::chrono;
  std::fflush(stdout);
  next =
      std::max(next + duration_cast<nanoseconds>(duration<double>(1 / game.program().manifest().tick_rate)),
               steady_clock::now() - 100ms);
  do {  // NOLINT(*-do-while)
    std::this_thread::sleep_until(std::min(next, steady_clock::now() + 25ms));
    if (watches) reload_changes(*game.game());
  } while (steady_clock::now() < next && was_interrupted == 0);
}

int compare_with_golden(detail::Golden& golden, const Snapshot& snapshot, const Arguments& arguments) {
  const std::vector<Change> changes = golden.finish(snapshot);
  if (changes.empty() && !arguments.update) note_order(golden.expected.value(), snapshot);
  if (changes.empty()) return success;
  say(fmt::format("the run differs from {}; if that is meant, run again with --update", arguments.expect));
  print_changes(changes, arguments.render);
  return found_something;
}

}  // namespace

int run(const Arguments& arguments) {
  const Recording input = read_input(arguments);
  bool has_failed = false;
  const bool is_replay = !arguments.replay.empty();
  const bool is_paced = (!arguments.ticks && !is_replay) || arguments.watch;
  // Only play for real may reach the player's slots.
  Arguments chosen = arguments;
  if (arguments.expect.empty()) chosen.scratch_slots.reset();
  Options options = options_for(chosen);
  options.waits_for_saves = !is_paced;
  options.seed = input.seed.value_or(options.seed);
  bool has_had_error = false;
  options.print = [&](std::string_view line) {
    if (!has_failed) fmt::print("{}\n", line);
  };
  options.on_error = [&](const ScriptError& error) {
    // Under --watch the author is about to mend it, and a session may have played on.
    has_had_error = is_replay;
    if (arguments.watch || is_replay) return say(full_text(error));
    has_failed = true;
    throw error;  // NOLINT(*-by-value*)
  };
  options.on_notice = say_notice;
  if (arguments.watch && arguments.driver)
    throw Error("--watch is for a Game: an engine reloads its own scripts");
  const auto player =
      detail::Player::make(Source::folder(path_of(arguments.game)), std::move(options), arguments.driver);
  detail::Player& game = *player;
  game.follow(input);
  game.on_note = say;
  const std::optional<Snapshot> start = read_start(arguments);
  if (!start) game.begin();
  if (start) explain_refusal([&] { std::ranges::for_each(game.begin(*start).lines(), say); }, arguments);
  const std::int64_t ticks = arguments.ticks.value_or(
      is_replay ? std::max<std::int64_t>(input.last_tick - game.turn(), 0) : INT64_MAX);

  std::optional<detail::Golden> golden;
  if (!arguments.expect.empty())
    golden.emplace(path_of(arguments.expect), arguments.update, arguments.diff, arguments.limits,
                   arguments.ticks || is_replay ? ticks : 0);
  std::optional<Divergence> astray;
  const auto watch_turn = [&](bool has_trail) {
    if (golden) golden->watch(game);
    if (!is_replay || !has_trail || astray || game.turn() > input.last_tick) return;
    astray = game.check_trail();
    if (astray) say(fmt::format("the replay leaves its trail at tick {}: {}", astray->tick, astray->message));
  };
  watch_turn(!start);
  if (is_paced) std::signal(SIGINT, interrupt);
  auto next = std::chrono::steady_clock::now();
  for (std::int64_t played = 0; played != ticks && !game.has_ended(); ++played) {
    if (is_paced) keep_pace(game, arguments.watch, next);
    if (was_interrupted != 0) break;
    game.play_turn();
    watch_turn(true);
  }
  if (!input.session) game.finish_saves();
  if (arguments.checksum) say(fmt::format("checksum {:016x}", game.checksum()));
  const int status = astray ? found_something : has_had_error ? failure : success;
  if (arguments.save.empty() && !golden) return status;
  const Snapshot snapshot = game.snapshot();
  if (!arguments.save.empty()) snapshot.write(path_of(arguments.save), arguments.limits);
  return golden ? std::max(status, compare_with_golden(*golden, snapshot, arguments)) : status;
}

}  // namespace moonstate::cli
