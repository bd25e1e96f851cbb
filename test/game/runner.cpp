#include <thread>

#include "support/play.hpp"
#include "support/scratch.hpp"

using namespace moonstate;
using namespace support;

BOOST_AUTO_TEST_SUITE(game_tests)

BOOST_AUTO_TEST_CASE(shared_data_crosses_and_returns_in_place) {
  BOOST_TEST(
      promised(
          Files{
              {"game.json", R"({"start": "town"})"},
              {"lib/hero.lua",
               "local H = {items = {{name = 'sword', dmg = 1}}} H.__index = H function H:hurt() self.hp = "
               "self.hp - 1 end return H"},
              {"states/town/a.lua", R"(local H = require 'lib.hero'
                               function enter() hero = setmetatable({hp = 9, weapon = H.items[1]}, H) game.shared.hero = hero game.push('fight', 'wolf') game.wait(1) print('woke') end
                               function resume(result) print(result.who == hero, hero.hp, getmetatable(hero) == H, hero.weapon == H.items[1], H.items[1].dmg) end)"},
              {"states/fight/a.lua",
               "function enter(foe) print(foe) game.wait(1) game.shared.hero:hurt() game.switch('loot') end"},
              {"states/loot/a.lua",
               "function update() game.shared.hero.weapon.dmg = 5 game.pop {who = game.shared.hero} end"}},
          4) == "wolf|true\t8\ttrue\ttrue\t5|woke|");
}

BOOST_AUTO_TEST_CASE(a_scripts_function_does_not_cross) {
  Play play(Files{{"states/main/a.lua", "function update() game.push('other', {done = function() end}) end"},
                  {"states/other/a.lua", ""}});
  BOOST_TEST(contains(error_of([&] { play.ticks(1); }), "data.done"));
  BOOST_TEST(play.game.depth() == 1U);
}

BOOST_AUTO_TEST_CASE(the_host_calls_into_any_state) {
  Play play(Files{{"states/main/guard.lua",
                   "function enter() game.push('menu') end function talk(t) return t.n + gold, nil end"},
                  {"states/main/cat.lua", ""},
                  {"states/menu/a.lua", "function update(tick, dt) print(tick, dt) end"}});
  State town = play.game.state(0);
  town.set("gold", 5);
  const Reply reply = town.call("guard", "talk", {nlohmann::json{{"n", 1}}});
  BOOST_TEST((reply.values.size() == 2 && reply.values[0].as<int>() == 6));
  BOOST_TEST(!town.call("cat", "talk").is_defined());
  BOOST_TEST(contains(error_of([&] { town.call("gaurd", "talk"); }), "did you mean 'guard'"));
  play.game.tick({0.5});
  BOOST_TEST(play.printed == "1\t0.5|");
}

BOOST_AUTO_TEST_CASE(an_error_ends_only_its_task) {
  std::string heard;
  Play play(
      Files{{"a.lua", "function update() error({}) end"}, {"b.lua", "function update() print('b') end"}},
      {.on_error = [&](const ScriptError& error) { heard = error.what() + error.traceback(); }});
  BOOST_TEST(play.ticks(1) == "b|");
  BOOST_TEST((heard.starts_with("a.lua:1:") && heard.find("stack traceback") != std::string::npos));
}

BOOST_AUTO_TEST_CASE(scripts_use_slots) {
  const Scratch folder;
  Play play(
      R"(function update(tick) if tick == 1 then game.save('a', {label = 'Inn'}) game.save('') game.load('none') else game.load('a') end end
    function saved(slot) local s = game.slots()[1] print(s.name, s.tick, s.info.label) end
    function save_failed(slot) print(slot) end function load_failed(slot) print(slot) end
    function loaded() print(game.tick(), game.delete('a'), #game.slots()) end)",
      {.saves = folder.path()});
  BOOST_TEST(play.ticks(2) == "a\t1\tInn||none|1\ttrue\t0|");
}

BOOST_AUTO_TEST_CASE(a_failed_load_changes_nothing) {
  nlohmann::json host = 1;
  Options options{.save_host = [&] { return host; },
                  .load_host = [&](const nlohmann::json& data) { host = data; }};
  const std::string old = Play("x = 1", options).bytes();
  host = 2;
  Play play(Files{{"game.json", R"({"version": 2})"},
                  {"main.lua", "x = math.random()"},
                  {"migrations/2.lua", "return function() error('bad') end"}},
            options);
  play.ticks(3);
  const std::string before = play.bytes();
  BOOST_TEST(contains(error_of([&] { play.load(old); }), "migrations/2.lua:1: bad"));
  BOOST_TEST((play.bytes() == before && host == 2));
}

BOOST_AUTO_TEST_CASE(background_saves_land_in_order_and_report) {
  const Scratch folder;
  const nlohmann::json info = {{"thumbnail", nlohmann::json::binary({0, 255})}};
  {
    Play play("t = {} function update(tick) t[tick] = {tick} end function spoil() t[1] = load('') end",
              {.saves = folder.path()});
    for (int tick = 0; tick < 20; ++tick) {
      play.ticks(1);
      (void)play.game.save_in_background("auto", info);
    }
    play.game.emit("spoil");
    BOOST_TEST(contains(error_of([&] { play.game.save_in_background("auto").get(); }), "main.t[1]"));
    play.game.top().execute("t[1] = 1");
    (void)play.game.save_in_background("last");
  }
  const std::vector<Slot> slots = Slots(folder.path()).list();
  BOOST_TEST_REQUIRE(slots.size() == 2U);
  BOOST_TEST((slots[0].tick == 20 && slots[0].info == info));
}

BOOST_AUTO_TEST_CASE(a_hot_reload_carries_the_game_over) {
  const Scratch folder;
  const auto write = [&](const std::string& word, const std::string& more) {
    std::filesystem::rename(folder.write(".swap", fmt::format(R"(local game, n = require '@moonstate/game', 0
      local old = math.abs math.abs = function(x) return old(x) + 1 end
      local C = {{}} C.__index = C function C:say() return '{}' end
      function enter() object = setmetatable({{}}, C) while true do game.wait() n = n + 1 print(object:say(), n, math.abs(0)) end end {})",
                                                              word, more)),
                            folder / "main.lua");
  };
  write("old", "function update() print('handler') end");
  Play play(Source::folder(folder.path()));
  const auto watch = [&](int polls) {
    for (; polls > 0 && !play.game.reload_if_changed(); --polls)
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return polls > 0;
  };
  BOOST_TEST(play.ticks(1) == "old\t1\t1|handler|");
  write("broken", "function (");
  BOOST_TEST(contains(error_of([&] { watch(500); }), "main.lua:4"));
  BOOST_TEST(!watch(12));
  BOOST_TEST(play.ticks(1) == "old\t2\t1|handler|");
  write("new", "function reloaded() print('reloaded') end");
  BOOST_TEST(watch(500));
  BOOST_TEST(play.ticks(1) == "reloaded|new\t3\t1|");
}

BOOST_AUTO_TEST_SUITE_END()
