#include "support/patch.hpp"

using namespace moonstate;
using namespace support;

namespace {

/// The town pushes a menu at once, which pops at tick 2. Both are given the rest of their scripts.
Files town_and_menu(const std::string& module, const std::string& town, const std::string& menu) {
  return {{"game.json", R"({"start": "town"})"},
          {"lib/m.lua", "local M = {} " + module + " return M"},
          {"states/town/main.lua", "local M, S = require 'lib.m', game.shared " + town},
          {"states/menu/main.lua",
           "local S = game.shared function update(tick) if tick == 2 then game.pop() end end " + menu}};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(game_tests)

BOOST_AUTO_TEST_CASE(a_shortcut_that_play_moved_does_not_change_what_crosses) {
  const Files files = town_and_menu(
      "M.items = {{dmg = 1}, {dmg = 2}} M.current = M.items[1]", R"(
      function enter() M.current = M.items[2] S.held = M.current game.push('menu') end
      function resume() print(S.held == M.items[2], M.items[1].dmg) end)",
      "local M = require 'lib.m' function enter() print(S.held == M.items[2], M.items[1].dmg) end");
  BOOST_TEST(promised(files, 3) == "true\t1|true\t1|");
}

BOOST_AUTO_TEST_CASE(what_play_has_moved_in_a_module_crosses_as_itself) {
  const std::string module = R"(local function bolt(n) return function() return n end end
      M.front, M.back = {who = 'knight', f = bolt(4)}, {who = 'mage', f = bolt(5)}
      M.bolts, M.slots = {bolt(1), bolt(2), bolt(3)}, {{n = 0}, {n = 0}, {n = 0}})";
  BOOST_TEST(promised(town_and_menu(module, R"(
      function enter()
        M.front, M.back, M.slots[1].n, M.slots[2].n = M.back, M.front, 5, 7
        table.remove(M.bolts, 1)
        game.push('menu', {M.front, M.bolts[1], M.slots[2]})
      end)",
                                    "local M = require 'lib.m' function enter(d) print(d[1].who, d[2](), "
                                    "d[3] == M.slots[2], d[3].n) end"),
                      2) == "mage\t2\ttrue\t7|");
  BOOST_TEST(promised(town_and_menu(module, R"(
      function enter() game.push('menu') end
      function resume() print(M.front.who, M.back.who, M.back.hp, S.hurt == M.back) end)",
                                    "local M = require 'lib.m' function enter() M.front, M.back = M.back, "
                                    "M.front M.front.hp = 4 S.hurt = M.front end"),
                      2) == "knight\tmage\t4\ttrue|");
}

BOOST_AUTO_TEST_CASE(a_class_crosses_by_name_wherever_its_module_put_it) {
  Files files = town_and_menu("", R"(require 'lib.content'
      function enter() Alias = Hero S.a, S.b = setmetatable({}, Hero), setmetatable({}, M.Sword) game.push('menu') end
      function resume() print(getmetatable(S.a) == Hero, getmetatable(S.b) == M.Sword) end)",
                              "function enter() print(getmetatable(S.a) == Hero, S.b:hit()) end");
  files["lib/content.lua"] = R"(Hero = {} Hero.__index = Hero
      local Sword = {hit = function() return 'slash' end} Sword.__index = Sword require('lib.m').Sword = Sword)";
  BOOST_TEST(promised(files, 2) == "true\tslash|true\ttrue|");
}

BOOST_AUTO_TEST_CASE(a_patch_reaches_the_records_and_classes_that_a_pushed_state_was_handed) {
  BOOST_TEST(after_patch(town_and_menu("M.items = {«¦{id = 'new'},» {id = 'axe', dmg = «1¦5»}} M.Unit = "
                                       "{speed = «1¦2»} M.Unit.__index = M.Unit",
                                       R"(
      function enter() S.hero = setmetatable({weapon = M.items[1]}, M.Unit) game.push('menu') end
      function resume() print(S.hero.weapon == M.items[2], S.hero.weapon.dmg, S.hero.speed) end)",
                                       "function leave() print(S.hero.weapon.dmg, S.hero.speed) end")) ==
             "5\t2|true\t5\t2|");
}

BOOST_AUTO_TEST_CASE(new_fields_of_shared_outlast_a_save_in_a_pushed_state) {
  const Files files = town_and_menu(
      "", R"(
      S.options = {volume = 5, doomed = 1, «¦keys = {up = 'w'}»} S.gone = 1 «¦S.quests = {options = S.options}»
      local keys = S.options.keys
      function enter() game.push('menu') end
      function resume() print(S.gone, S.options.doomed «¦, keys.up, S.quests.options == S.options») end)",
      "function enter() S.gone, S.options.doomed = nil end function leave() «¦S.options.keys.up = 'k'» end");
  BOOST_TEST(after_patch(files) == "nil\tnil\tk\ttrue|");
  BOOST_TEST(promised(version_of(files, true), 3) == "nil\tnil\tk\ttrue|");
}

BOOST_AUTO_TEST_SUITE_END()
