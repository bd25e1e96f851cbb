#include <moonstate/debugger.hpp>
#include <moonstate/history.hpp>

#include "bench/bench.hpp"
#include "support/scratch.hpp"

namespace bench {
namespace {

/// A tick is a day of the village.
moonstate::Source village_source() {
  return moonstate::Source::memory(
      {{"main.lua", moonstate::read_file(MOONSTATE_ROOT "/test/bench/village.lua") +
                        "\nbell = 0 function update(tick) play_day(1) if tick == 1 then bell = 1 end if tick "
                        "% 50 == 0 then print(tick) end end function poke() end"}});
}

const moonstate::Options quiet{.print = [](std::string_view) {}};

void play_village(int ticks, bool is_recorded, bool has_history) {
  const support::Scratch folder;
  moonstate::Game game(village_source(), quiet);
  std::optional<moonstate::Recorder> recorder;
  if (is_recorded) recorder.emplace(game, folder / "session.jsonl");
  std::optional<moonstate::History> history;
  if (has_history) history.emplace(game);
  for (int tick = 0; tick < ticks; ++tick) {
    if (tick % 10 == 0) game.post("poke", {tick});
    game.tick({1.0 / (60 + tick % 2)});
    if (history) history->record();
  }
}

}  // namespace

void debugging() {
  static constexpr int ticks = 2000;
  row("a tick of the village, in microseconds",
      seconds([] { play_village(ticks, false, false); }) / ticks * 1e6);
  at_most(
      "play with a Recorder that writes each tick, against without",
      ratio([] { play_village(ticks, true, false); }, [] { play_village(ticks, false, false); }, [] {}, 9),
      1.05);
  at_most("play under the debugger with no stop, against play with a History",
          ratio([] { moonstate::Debugger(village_source(), quiet).resume(ticks); },
                [] { play_village(ticks, false, true); }),
          1.3);

  moonstate::Debugger debugger(village_source(), quiet);
  const double playing = seconds([&] { debugger.step(10000); });
  at_most("`why` over 10,000 ticks, against playing them", seconds([&] { debugger.why("bell"); }) / playing,
          2);
  moonstate::Game game(village_source(), quiet);
  const moonstate::Checkpoint start = game.checkpoint();
  const Work replay_tick = [&] {
    game.rollback(start);
    game.tick();
  };
  std::int64_t tick = 10000;
  at_most("the first step back in a tick, against a rollback and that tick",
          ratio([&] { debugger.prev(); }, replay_tick, [&] { debugger.go_to(--tick); }, 21), 1);
  debugger.prev();
  at_most("each further one", ratio([&] { debugger.prev(); }, replay_tick, [] {}, 3), 1);
}

}  // namespace bench
