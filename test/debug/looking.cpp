#include <moonstate/tools.hpp>

#include "debug/session.hpp"

using namespace moonstate;
using namespace support;

BOOST_AUTO_TEST_SUITE(debug_tests)

BOOST_AUTO_TEST_CASE(why_follows_a_value_through_menus_and_loads) {
  DebugSession session(menu_game);
  const std::string gold = "game.shared.purse.gold";
  session->step(5);
  BOOST_TEST(place_of(session->why(gold)) == "5 states/town/main.lua:3 " + gold + ": 39 -> 37");
  BOOST_TEST(place_of(session->why(gold)) == "4 states/shop/main.lua:3 " + gold + ": 49 -> 39");
  BOOST_TEST(place_of(session->why(gold)) == "2 states/town/main.lua:3 " + gold + ": 50 -> 49");
  BOOST_TEST(place_of(session->why(gold)) ==
             "0 states/town/main.lua:6 " + gold + ": nil -> 50, in a table that this line makes");
  session->go_to(8);
  BOOST_TEST(place_of(session->why(gold)) == "7 " + gold + ": 34 -> 49, by the host, a load or a transition");
}

BOOST_AUTO_TEST_CASE(why_follows_the_value_and_not_its_path) {
  DebugSession session(
      "party = {{hp = 1}, {hp = 2}} still = 4 function update(tick)\n if tick == 2 then party[2].hp = 7 "
      "end\n if tick == 3 then table.remove(party, 1) end\n"
      " if tick == 400 then\n flash = 1\n flash = nil\n end\nend");
  session->step(500);
  BOOST_TEST(contains(session->why("still").message, "still has been 4 since its state booted"));
  BOOST_TEST(place_of(session->why("flash")) == "400 main.lua:6 flash: 1 -> nil");
  BOOST_TEST(contains(place_of(session->why("party[#party].hp")), "2 main.lua:2 party[#party].hp: 2 -> 7"));
  session->go_to(9);
  session->set("still = 5");
  session->step(2);
  BOOST_TEST(place_of(session->why("still")) == "9 still: 4 -> 5, by a command of this debugger");
  BOOST_TEST(contains(error_of([&] { session->why("1 + 1"); }), "is no path"));
}

BOOST_AUTO_TEST_CASE(a_watch_stops_before_each_change_both_ways) {
  DebugSession session(
      "hero = {hp = 9} function update(tick)\n local spare = 0\n if tick == 2 then hero = {hp = 5} end\n if "
      "tick == 4 then hero.hp = 1 end\n spare = tick\nend");
  session->step(0);
  session->watch("hero.hp");
  BOOST_TEST(place_of(session->resume(9)) == "2 main.lua:3 hero.hp: 9 -> 5");
  BOOST_TEST(place_of(session->resume(9)) == "4 main.lua:4 hero.hp: 5 -> 1");
  BOOST_TEST(place_of(session->reverse()) == "2 main.lua:3 hero.hp: 9 -> 5");
  session->remove(0);
  session->watch("spare");
  BOOST_TEST(place_of(session->resume(9)) == "2 main.lua:5 spare: 0 -> 2");
}

BOOST_AUTO_TEST_CASE(a_name_is_a_local_a_files_local_or_a_global_and_otherwise_an_error) {
  DebugSession session(Files{
      {"main.lua",
       "local gold = 1 require 'lib.shop' function update() gold = gold + 1 late = gold > 9 or nil end"},
      {"lib/shop.lua", "local gold, stock = 70, 3 function sell() gold, stock = gold + 1, stock - 1 end"}});
  session->step(1);
  BOOST_TEST(session.print("stock, lib/shop.lua:gold, main.lua:gold, late, main.late") ==
             "3, 70, 2, nil, nil");
  BOOST_TEST(contains(error_of([&] { session.print("gold"); }), "lib/shop.lua:gold, main.lua:gold"));
  BOOST_TEST(contains(error_of([&] { session.print("glod"); }), "there is no local or global 'glod'"));
  BOOST_TEST(contains(error_of([&] { session.print("game.wait(1)"); }), "cannot wait"));
  session->set("stock = stock + 5");
  session->step(1);
  BOOST_TEST(session->when("stock == 8").value() == 1);
  BOOST_TEST(place_of(session->why("main.lua:gold")) == "2 main.lua:1 main.lua:gold: 2 -> 3");
}

BOOST_AUTO_TEST_CASE(a_table_of_the_hosts_is_shown_by_its_name) {
  DebugSession session("");
  session->step(0);
  BOOST_TEST(session->inspect({.expression = "{string}"}).value == "{<table string>}");
}

BOOST_AUTO_TEST_CASE(a_large_table_comes_in_pages) {
  DebugSession session("big = {} for i = 1, 5000 do big[i] = {n = i} end");
  session->step(0);
  BOOST_TEST(session->inspect({.expression = "big"}).children == 5000U);
  const auto page = session->children({.expression = "big"}, 4998, 100);
  BOOST_TEST((page.size() == 2 && page[1].name == "[5000]" && page[1].value == "{n = 5000}" &&
              page[1].children == 1));
  BOOST_TEST(session->children({.expression = "big", .steps = {41}}).at(0).value == "42");
}

BOOST_AUTO_TEST_CASE(a_debuggers_own_session_replays) {
  DebugSession session(menu_game, {}, {.seed = 5});
  session->step(1);
  session->set("visits = 100");
  session->post("aim", "math.huge, nil, {1}");
  session->step(9);
  BOOST_TEST(render(replay(source_of(menu_game), {.input = Recording::parse(session->recording().to_text())}),
                    10) == "ok: the game plays the same for 10 ticks\n");
}

BOOST_AUTO_TEST_CASE(set_refuses_a_variable_of_the_call) {
  DebugSession session("local gold = 1\nfunction update()\n  local hp = gold\n  print(hp)\nend");
  session->add_breakpoint("main.lua", 4);
  session->resume();
  BOOST_TEST(contains(error_of([&] { session->set("hp = 5"); }), "'hp' is a variable of this call"));
  session->set("gold = 5");
  session->step(1);
  BOOST_TEST(session.printed == "1|5|");
}

BOOST_AUTO_TEST_CASE(an_expression_has_the_varargs_of_its_call) {
  DebugSession session("local function f(...)\n  return 1\nend\nfunction update(tick) f(tick, 'b') end");
  session->add_breakpoint("main.lua", 2, "... == 2");
  BOOST_TEST(place_of(session->resume()) == "2 main.lua:2");
  BOOST_TEST(session.print("select(2, ...)") == "\"b\"");
}

BOOST_AUTO_TEST_CASE(why_keeps_states_and_tables_apart) {
  DebugSession session(Files{
      {"game.json", R"({"start": "town"})"},
      {"states/town/main.lua", "function update()\n  gold = 8\n  bag = {n = 1}\n  game.push('shop')\nend"},
      {"states/shop/main.lua", ""}});
  session->step(2);
  BOOST_TEST(contains(session->why("gold").message, "gold has been nil since its state booted"));
  BOOST_TEST(place_of(session->why("town.gold")) == "1 states/town/main.lua:2 town.gold: nil -> 8");
  session->go_to(2);
  BOOST_TEST(session->why("town.bag.n").message == "town.bag.n: nil -> 1, in a table that this line makes");
  session->go_to(2);
  BOOST_TEST(session->why("town.bag.m").message == "town.bag.m has been nil since this line made its table");
}

BOOST_AUTO_TEST_CASE(forgotten_ticks_leave_nothing_in_the_slots_or_the_profile) {
  DebugSession session(R"(function update(tick)
  local count = (game.profile().count or 0) + 1
  game.profile {count = count}
  print(count .. "/" .. #game.slots())
  if tick == 3 then game.save("auto") end
end)");
  session->step(4);
  session->go_to(1);
  session->set("x = 1");
  session->step(3);
  BOOST_TEST(session.printed == "1/0|2/0|3/0|4/1|2/0|3/0|4/1|");
}

BOOST_AUTO_TEST_CASE(ticks_that_are_played_anew_have_the_scripts_of_the_last_reload) {
  const Scratch folder;
  const auto write = [&](const std::string& step) {
    folder.write("main.lua", "n = 0\nfunction update()" + step + "\nend");
  };
  write("\n  n = n + 1");
  std::string notices;
  moonstate::Debugger debugger(moonstate::Source::folder(folder.path()),
                               {.on_notice = [&](std::string_view line) { notices += line; }});
  debugger.step(2);
  debugger.add_breakpoint("main.lua", 3);
  write("\n\n  n = n + 10");
  debugger.reload();
  BOOST_TEST(contains(notices, "breakpoint 1 is at its line 4"));
  write("\n  n = n +");
  debugger.go_to(0);
  debugger.step(2);
  BOOST_TEST(debugger.value_at(2, "n").as<int>() == 20);
  BOOST_TEST(place_of(debugger.resume()) == "3 main.lua:4");
}

BOOST_AUTO_TEST_SUITE_END()
