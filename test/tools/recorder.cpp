#include <boost/test/unit_test.hpp>
#include <cmath>

#include "support/play.hpp"
#include "support/scratch.hpp"

using namespace moonstate;
using namespace support;

BOOST_AUTO_TEST_SUITE(tools_tests)

BOOST_AUTO_TEST_CASE(a_recording_replays_with_its_extra_values) {
  const std::string script = "x = 0 function push(n) x = x * n end function update(_, dt) x = x + dt end";
  const Scratch folder;
  Play live(script);
  Recorder recorder(live.game, folder / "input.jsonl");
  recorder.tick({1});
  const Checkpoint then = live.game.checkpoint();
  recorder.post("push", {100});
  recorder.tick({7});
  live.game.rollback(then);
  for (const double dt : {1.0, 1.0, 0.1}) {
    recorder.post("push", {2});
    recorder.tick({dt});
  }

  const Recording read = Recording::parse(read_file(folder / "input.jsonl"));
  BOOST_TEST(read.events.size() == 3U);
  BOOST_TEST(read.extras.size() == 3U);
  Play replay(script);
  for (int tick = 0; tick < 4; ++tick) read.play_tick(replay.game);
  BOOST_TEST(replay.bytes() == live.bytes());
  BOOST_TEST(!verify(source_of({{"main.lua", script}}), {.ticks = 4, .input = read}).has_value());
}

BOOST_AUTO_TEST_SUITE_END()
