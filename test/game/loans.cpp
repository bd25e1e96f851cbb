#include <boost/test/unit_test.hpp>

#include "support/patch.hpp"

using namespace moonstate;
using namespace support;

BOOST_AUTO_TEST_SUITE(game_tests)

BOOST_AUTO_TEST_CASE(a_world_under_menus_comes_back_in_each_state) {
  const std::string sum = R"(local S, Unit = game.shared, require 'lib.unit'
    local function sum() local n = 0
      for _, u in ipairs(S.units) do n = n + u:power() + u.call() + u.friend.hp end return n end )";
  const Files files = {
      {"game.json", R"({"start": "field"})"},
      {"lib/unit.lua",
       R"(local Unit = {} Unit.__index = Unit function Unit:power() return self.hp + #self.bag end
        function Unit.new(hp, friend) return setmetatable({hp = hp, bag = {{hp}}, friend = friend or {hp = 0},
          call = hp % 40 == 0 and function() return hp end or function() return 1 end}, Unit) end return Unit)"},
      {"states/field/main.lua", sum + R"(function enter() S.units = {}
          for i = 1, 100 do S.units[i] = Unit.new(i, S.units[i - 1]) end hero = S.units[7] game.push('menu') end
        function resume() print(sum(), hero == S.units[7], hero.hp) end)"},
      {"states/menu/main.lua", sum + R"(function update(tick)
          if tick == 1 then S.units[7].hp, spare = 70, table.remove(S.units) game.push('inner') end
          if tick == 4 then table.insert(S.units, spare) game.pop() end end
        function resume() print(sum()) end)"},
      {"states/inner/main.lua", sum + R"(function update(tick)
          S.units[tick].bag[2] = {} if tick == 3 then game.pop() end end)"}};
  BOOST_TEST(promised(files, 4) == "10245|10446\ttrue\t70|");

  Play play(files);
  play.ticks(2);
  const Snapshot save = play.game.snapshot();

  BOOST_TEST(scalar_at(save, "field.<shared>.units[7].hp") == 7);
  BOOST_TEST(scalar_at(save, "field.<shared>.units[100].bag[1][1]") == 100);
}

BOOST_AUTO_TEST_CASE(what_a_covered_states_mod_does_to_a_shared_record_outlasts_the_pop) {
  const Files plain = {{"game.json", R"({"start": "town"})"},
                       {"lib/goods.lua", "return {{id = 'tea', price = 5}}"},
                       {"states/sea/main.lua", R"(function enter() local shared = game.shared
                         shared.held = table.remove(shared.bag) game.wait(2) print(shared.held.price) game.pop() end)"},
                       {"states/town/main.lua", R"(local goods = require 'lib.goods'
                         function enter() game.shared.bag = {goods[1]} game.push('sea') end
                         function resume() print(goods[1].price, game.shared.held == goods[1]) end)"}};
  Files modded = plain;
  modded["states/town/mod.lua"] = "require('lib.goods')[1].price = 1";
  BOOST_TEST(promised(modded, 2) == "1|1\ttrue|");
  for (const bool is_added : {true, false}) {
    Play before(is_added ? plain : modded), after(is_added ? modded : plain);
    before.ticks(1);
    after.load(before.bytes());
    BOOST_TEST(after.ticks(1) == (is_added ? "1|1\ttrue|" : "5|5\ttrue|"));
  }
}

BOOST_AUTO_TEST_CASE(what_a_migration_gives_a_shared_object_below_outranks_a_default_above) {
  Files files = {{"lib/hero.lua",
                  "local Hero = {} function Hero.new() return setmetatable({hp = 5«¦, gold = 5»}, Hero) end "
                  "return Hero"},
                 {"states/battle/main.lua", "function enter() game.wait(2) game.pop() end"},
                 {"states/main/main.lua", R"(local Hero = require 'lib.hero'
                   function enter() game.shared.hero = Hero.new() «gold = 300¦» game.push('battle') end
                   function resume() print(«gold¦game.shared.hero.gold») end)"}};
  Play old(version_of(files, false));
  old.ticks(1);
  files.insert({{"game.json", R"({"version": 2})"},
                {"migrations/2.lua",
                 "return function(globals, state) if state == 'main' then game.shared.hero.gold = "
                 "globals.gold end end"}});
  Play patched(version_of(files, true));
  patched.load(old.bytes());
  BOOST_TEST(patched.ticks(1) == "300|");
}

BOOST_AUTO_TEST_CASE(a_shared_key_that_is_renamed_below_has_one_name_above) {
  const Files files = {{"states/battle/main.lua",
                        "function enter() game.shared.«hero¦player».hp = 40 game.wait(2) game.pop() end"},
                       {"states/main/main.lua",
                        R"(function enter() game.shared.«hero¦player» = {hp = 50} game.push('battle') end
                         function resume() print(game.shared.«hero¦player».hp, next(game.shared), next(game.shared, 'player')) end)"}};
  Play old(version_of(files, false)), patched(version_of(files, true));
  old.ticks(1);
  patched.load(old.bytes());
  BOOST_TEST(patched.ticks(1) == "40\tplayer\tnil|");
}

BOOST_AUTO_TEST_CASE(the_data_of_a_push_gets_the_new_fields_of_its_constructor) {
  for (const std::string bonus : {"2", "math.random(2)"}) {
    const Files files = {
        {"states/battle/main.lua", "function enter(data) game.wait(2) print(data.loot«¦ * data.bonus») end"},
        {"states/main/main.lua",
         "function enter() game.push('battle', {loot = 4«¦, bonus = " + bonus + "»}) end"}};
    Play old(version_of(files, false)), patched(version_of(files, true));
    old.ticks(1);
    const std::string refusal = error_of([&] { patched.load(old.bytes()); });
    BOOST_TEST(
        contains(refusal.empty() ? patched.ticks(1) : refusal, bonus == "2" ? "8|" : "the save lacks bonus"));
  }
}

BOOST_AUTO_TEST_CASE(a_lent_table_of_a_module_that_cannot_come_back_stays_as_it_was) {
  const Files files = {{"lib/rules.lua", R"(local M = {config = {speed = 2}} local config = M.config
                          function M.speed() return config.speed end return M)"},
                       {"states/menu/main.lua", R"(function update() local shared = game.shared
                          shared.config.hook, shared.config = update, nil game.pop() end)"},
                       {"states/main/main.lua", R"(local rules = require 'lib.rules'
                          function enter() game.shared.config, game.shared.speed = rules.config, rules.speed game.push('menu') end
                          function resume() print(game.shared.speed()) end)"}};
  BOOST_TEST(promised(files, 1) == "2|");
}

BOOST_AUTO_TEST_SUITE_END()
