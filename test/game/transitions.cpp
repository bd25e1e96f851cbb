#include "support/play.hpp"

using namespace moonstate;
using namespace support;

namespace {

/// The town lies over the map, and at tick 2 makes a transition that fails.
Files town_that(const std::string& fails_to_leave, const std::string& more = "") {
  return {
      {"game.json", R"({"start": "map", "libraries": ["io"]})"},
      {"states/cave/main.lua", "math.random() error 'a typo'"},
      {"states/map/main.lua", "function enter() game.push('town') end function resume() print('map') end"},
      {"states/town/main.lua", R"(
             function enter()
               local _ <close> = setmetatable({}, {__close = function() is_lit = false end})
               is_open, is_lit = true, true
               while true do game.wait() print(is_open, is_lit, math.random(1000)) end
             end
             function leave() is_open = false math.random() end
             function update(tick) if tick == 2 then )" +
                                   fails_to_leave + " end end " + more}};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(game_tests)

BOOST_AUTO_TEST_CASE(a_state_that_fails_to_leave_plays_on_as_if_it_had_not_tried) {
  const std::string undisturbed = Play(town_that("")).ticks(4);
  for (const char* transition : {"game.switch('cave')", "game.switch('map', leave)", "game.pop(leave)"}) {
    int errors = 0;
    Play play(town_that(transition), {.on_error = [&](const ScriptError&) { ++errors; }});
    BOOST_TEST(play.ticks(4) == undisturbed);
    BOOST_TEST(errors == 1);
  }
}

BOOST_AUTO_TEST_CASE(a_state_that_cannot_be_brought_back_is_gone) {
  Play play(town_that("game.switch('cave')", "file = io.tmpfile()"), {.on_error = [](const ScriptError&) {}});
  BOOST_TEST(play.ticks(3).ends_with("|map|"));
  BOOST_TEST(play.game.depth() == 1U);
}

BOOST_AUTO_TEST_SUITE_END()
