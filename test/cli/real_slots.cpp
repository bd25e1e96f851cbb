#include "cli/shell.hpp"

using namespace support;

BOOST_AUTO_TEST_SUITE(cli_tests)

BOOST_AUTO_TEST_CASE(only_play_for_real_reaches_the_players_slots) {
  Shell shell;
  shell.write("game/main.lua", R"(local game = require "@moonstate/game"
    function enter() starts = (game.profile().starts or 0) + 1 game.profile { starts = starts } end
    function loaded() game.delete("auto") end
    function update() game.save("auto") end)");
  shell.output_of(R"(
    moonstate run game --ticks 9 && cp -r saves before
    moonstate run game --ticks 2 --expect golden.json --update
    moonstate run game --ticks 2 --expect golden.json
    echo step | moonstate debug game
    moonstate check saves/auto.sav --game game
    moonstate verify game --ticks 2 || true
    diff -r before saves
    echo step | moonstate debug game --saves mine && test -e mine/auto.sav)");
}

BOOST_AUTO_TEST_CASE(os_exit_waits_for_the_saves_that_were_asked_for) {
  for (const char* update :
       {"if tick == 1 then game.save('a', nil, { background = true }) else os.exit(3) end",
        "game.save('a', nil, { background = true }) os.exit(3) print 'after'",
        "game.save('a') pcall(os.exit, 3) print 'after'"}) {
    Shell shell;
    shell.write("game/game.json", R"({"libraries": ["os"], "tick_rate": 1000})");
    shell.write("game/main.lua", std::string(R"(local game = require "@moonstate/game"
      function enter() world = {} for i = 1, 20000 do world[i] = { i } end end function update(tick) )") +
                                     update + " end");
    BOOST_TEST(shell.run("ASAN_OPTIONS=detect_leaks=0 moonstate run game") == 3, shell.err);
    BOOST_TEST(shell.out == "");
    BOOST_TEST(shell.output_of("moonstate show saves/a.sav 'main.world[20000]'") ==
               "main.world[20000][1] = 20000\n");
  }
}

BOOST_AUTO_TEST_CASE(types_adds_to_a_setting_in_whichever_spelling_it_has) {
  for (const auto& [settings, place] :
       {std::pair(R"({"workspace": {"library": ["x"]}})", ".workspace.library"),
        {R"({"Lua.workspace.library": ["x"]})", R"(."Lua.workspace.library")"},
        {R"({"Lua": {"workspace.library": ["x"]}})", R"(.Lua."workspace.library")"}}) {
    Shell shell;
    shell.write("game/main.lua", "");
    shell.write("game/.luarc.json", settings);
    BOOST_TEST(shell.output_of(fmt::format(
                   "moonstate types game >/dev/null; jq -c '{}, has(\"workspace.library\")' game/.luarc.json",
                   place)) == "[\"x\",\".moonstate/types\"]\nfalse\n");
  }
}

BOOST_AUTO_TEST_SUITE_END()
