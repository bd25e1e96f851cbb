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

BOOST_AUTO_TEST_CASE(a_large_shared_world_is_saved_once_under_a_menu_and_returns_to_its_own_tables) {
  const Files files = {{"game.json", R"({"start": "field"})"},
                       {"states/field/main.lua", R"(
    function enter()
      local units = {}
      for i = 1, 3000 do units[i] = {id = i, hp = math.random(1 << 40), bag = {i}} end
      game.shared.units, first, second, third = units, units[1], units[2], units[3]
    end
    function update(tick) if tick == 1 then game.push('menu') end end
    function resume()
      local units = game.shared.units
      print(first.hp, units[2] == second, units[3] == third, units[1] == third, #units)
    end)"},
                       {"states/menu/main.lua", R"(
    function update(tick)
      local units = game.shared.units
      if tick == 2 then aside = units[1] units[1] = units[3] table.remove(units) collectgarbage() end
      if tick == 4 then aside.hp = 0 units[#units + 1] = aside game.pop() end
    end)"}};
  BOOST_TEST(promised(files, 5) == "0\ttrue\ttrue\ttrue\t3000|");
  Play play(files);
  const std::size_t uncovered = play.bytes().size();
  play.ticks(1);
  BOOST_TEST(play.bytes().size() < uncovered * 5 / 4);

  auto save = nlohmann::ordered_json::parse(play.game.snapshot().to_text());
  auto& units = save["states"][1]["shared"]["units"];
  units[9]["hp"] = 1;
  play.load(save.dump());
  std::swap(units[9], units[10]);
  BOOST_TEST(contains(error_of([&] { play.load(save.dump()); }), "have been added, moved or renamed"));
}

BOOST_AUTO_TEST_CASE(a_state_with_nothing_to_run_as_it_leaves_outlasts_a_failed_switch_whatever_it_holds) {
  std::string error;
  Play play(Source::memory({{"game.json", R"({"start": "town", "libraries": ["io"]})"},
                            {"states/town/main.lua", R"(local game = require '@moonstate/game'
                              function enter() file = io.tmpfile() end
                              function update(tick) if tick == 1 then game.switch 'cave' else print(io.type(file)) end end)"},
                            {"states/cave/main.lua", "error 'caved in'"}}),
            {.on_error = [&](const ScriptError& raised) { error = raised.what(); }});
  BOOST_TEST(contains(play.ticks(2), "file|"));
  BOOST_TEST(contains(error, "caved in"));
}

BOOST_AUTO_TEST_SUITE_END()
