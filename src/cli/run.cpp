#include <fmt/format.h>

#include <csignal>
#include <thread>

#include "cli/commands.hpp"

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
  next = std::max(next + duration_cast<nanoseconds>(duration<double>(1 / game.tick_rate())),
                  steady_clock::now() - 100ms);
  do {  // NOLINT(*-do-while)
    std::this_thread::sleep_until(std::min(next, steady_clock::now() + 25ms));
    if (watches) reload_changes(*game.game());
  } while (steady_clock::now() < next && was_interrupted == 0);
}

bool matches_golden(const Snapshot& snapshot, const Arguments& arguments) {
  std::optional<Snapshot> golden;
  try {
    golden = Snapshot::read(path_of(arguments.expect), arguments.limits);
  } catch (const Error&) {
    return false;
  }
  return moonstate::diff(*golden, snapshot, arguments.diff).empty();
}

int compare_with_golden(const Snapshot& snapshot, const Arguments& arguments) {
  if (arguments.update) {
    if (!matches_golden(snapshot, arguments)) snapshot.write(path_of(arguments.expect), arguments.limits);
    return success;
  }
  if (!std::filesystem::exists(path_of(arguments.expect)))
    throw Error(arguments.expect + ": there is no such golden file; make it with --update");
  const Snapshot golden = Snapshot::read(path_of(arguments.expect), arguments.limits);
  const std::vector<Change> changes = moonstate::diff(golden, snapshot, arguments.diff);
  if (changes.empty()) note_order(golden, snapshot);
  if (changes.empty()) return success;
  say(fmt::format("the final state differs from {}; if that is meant, run again with --update",
                  arguments.expect));
  print_changes(changes, arguments.render);
  return found_something;
}

}  // namespace

int run(const Arguments& arguments) {
  const Recording input = read_input(arguments);
  bool has_failed = false;
  const bool is_paced = !arguments.ticks || arguments.watch;
  // Only play for real may reach the player's slots.
  Arguments chosen = arguments;
  if (arguments.expect.empty()) chosen.scratch_slots.reset();
  Options options = options_for(chosen);
  options.waits_for_saves = !is_paced;
  options.print = [&](std::string_view line) {
    if (!has_failed) fmt::print("{}\n", line);
  };
  options.on_error = [&](const ScriptError& error) {
    // Under --watch the author is about to mend it.
    if (arguments.watch) return say(full_text(error));
    has_failed = true;
    throw error;  // NOLINT(*-by-value*)
  };
  options.on_notice = [](std::string_view message) {
    if (!message.starts_with("push ") && !message.starts_with("pop ") && !message.starts_with("switch "))
      say(message);
  };
  if (arguments.watch && arguments.driver)
    throw Error("--watch is for a Game: an engine reloads its own scripts");
  const auto player =
      detail::Player::make(Source::folder(path_of(arguments.game)), std::move(options), arguments.driver);
  detail::Player& game = *player;
  begin(game, arguments);
  if (is_paced) std::signal(SIGINT, interrupt);
  auto next = std::chrono::steady_clock::now();
  for (std::int64_t played = 0; played != arguments.ticks && !game.has_ended(); ++played) {
    if (is_paced) keep_pace(game, arguments.watch, next);
    if (was_interrupted != 0) break;
    game.play_tick(input);
  }
  game.finish_saves();
  if (arguments.checksum) say(fmt::format("checksum {:016x}", game.checksum()));
  if (arguments.save.empty() && arguments.expect.empty()) return success;
  const Snapshot snapshot = game.snapshot();
  if (!arguments.save.empty()) snapshot.write(path_of(arguments.save), arguments.limits);
  return arguments.expect.empty() ? success : compare_with_golden(snapshot, arguments);
}

}  // namespace moonstate::cli
