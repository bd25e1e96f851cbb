#include "support/play.hpp"

using namespace moonstate;
using namespace support;

BOOST_AUTO_TEST_SUITE(game_tests)

BOOST_AUTO_TEST_CASE(a_games_load_leaves_externals_as_the_process_has_them) {
  const std::string script = R"(settings, volume = {keys = {up = 'w'}}, 1 game.external('settings', 'volume')
    function enter() menu = {settings} end
    function update(tick) print(settings.keys.up, volume, menu[1] == settings) settings.keys.up, volume = 'key' .. tick, tick * 10 end)";
  Play play(script);
  play.ticks(1);
  const std::string save = play.bytes();
  BOOST_TEST(!contains(Snapshot::from_bytes(save).to_text(), "key1"));
  play.ticks(2);
  play.load(save);
  BOOST_TEST(play.ticks(1) == "key3\t30\ttrue|");
  Play fresh(script);
  fresh.load(save);
  BOOST_TEST(fresh.ticks(1) == "w\t1\ttrue|");
}

BOOST_AUTO_TEST_CASE(a_program_may_name_its_handlers) {
  BOOST_TEST(promised(Files{{"game.json", R"({"entry": "main.lua", "handlers": {"update": "app.tick"}})"},
                            {"main.lua",
                             "app = {tick = function(tick) print('tick', tick) end} function update() "
                             "print('its own') end"}},
                      2) == "tick\t1|tick\t2|");
}

BOOST_AUTO_TEST_SUITE_END()
