#include "support/patch.hpp"

using namespace moonstate;
using namespace support;

namespace {

/// Takes one save through each game in turn, with a tick in each. Returns what the last prints, after its
/// report if that is wanted.
std::string through(const std::vector<Files>& games, bool with_report = false) {
  std::string save, printed;
  for (const Files& files : games) {
    Play play(files);
    printed.clear();
    for (const std::string& line : save.empty() ? std::vector<std::string>() : play.load(save).lines())
      printed += with_report ? line + "|" : "";
    printed += play.ticks(1);
    save = play.bytes();
  }
  return printed;
}

Files with_files(Files files, const Files& more) {
  for (const auto& [path, text] : more) files[path] = text;
  return files;
}

const Files mod_off = {{"main.lua", "chests = {}"}};
const Files under_menu = {
    {"game.json", R"({"start": "town"})"},
    {"states/town/main.lua", "function enter() game.push('menu') end"},
    {"states/menu/main.lua", "function update(tick) if tick == 2 then game.pop() end end"}};

}  // namespace

BOOST_AUTO_TEST_SUITE(merge_tests)

BOOST_AUTO_TEST_CASE(a_script_that_is_back_is_not_added_again) {
  const Files on = with_files(mod_off, {{"mod.lua", R"(function enter() pet = {xp = 0} end
    function loaded(patch) if patch.added['mod.lua'] then enter() end print(patch.returned['mod.lua']) end
    function update() pet.xp = pet.xp + 1 print(pet.xp) end)"}});
  BOOST_TEST(through({on, mod_off, mod_off, on}) == "true|2|");
}

BOOST_AUTO_TEST_CASE(what_play_removed_stays_removed_when_its_script_is_back) {
  const Files on = with_files(
      mod_off,
      {{"mod.lua",
        "chests.gem = 10 function enter() chests.gem = nil end function update() print(chests.gem) end"}});
  BOOST_TEST(through({on, mod_off, on}) == "nil|");
}

BOOST_AUTO_TEST_CASE(renames_reach_what_is_dormant) {
  const auto counter = [](const std::string& start, const std::string& name) {
    return start + name + " = 0 function update() " + name + " = " + name + " + 1 print(" + name + ") end";
  };
  const auto renamed = [](const std::string& line) {
    return with_files(mod_off, {{"game.json", R"({"version": 2})"},
                                {"migrations/2.json", R"({"renamed": {)" + line + "}}"}});
  };
  BOOST_TEST(through({with_files(mod_off, {{"mod.lua", counter("", "xp")}}), mod_off,
                      with_files(renamed(R"("xp": "exp")"), {{"mod.lua", counter("", "exp")}})}) == "2|");
  BOOST_TEST(through({with_files(mod_off, {{"mod.lua", counter("local ", "xp")}}), mod_off,
                      with_files(renamed(R"("mod.lua": "pets.lua")"),
                                 {{"pets.lua", counter("local ", "xp")}})}) == "2|");
}

BOOST_AUTO_TEST_CASE(what_is_dormant_gets_a_constructors_new_field) {
  const Files game = {{"lib/pet.lua", R"(local Pet = {} Pet.__index = Pet
    function Pet.new(name) return setmetatable({name = name«¦, steps = 0, home = name .. '!'»}, Pet) end
    function Pet:walk() «print(self.name)¦self.steps = self.steps + 1 print(self.steps)» end
    «¦function Pet:call() return #self.home end»
    return Pet)"},
                      {"main.lua", "require 'lib.pet'"}};
  const Files mod = {{"mod.lua", R"(local Pet = require 'lib.pet' pets = {}
    function enter() pets[1] = Pet.new('Pip') end function update() pets[1]:walk() end)"}};
  const Files before = version_of(game, false), after = version_of(game, true);
  BOOST_TEST(contains(through({with_files(before, mod), before, after}, true), "home is nil"));
  BOOST_TEST(through({with_files(before, mod), before, after, with_files(after, mod)}) == "1|");
}

BOOST_AUTO_TEST_CASE(what_has_missed_a_migration_is_reported_when_it_is_back) {
  const Files mod = {{"mod.lua", "chests.gem = {n = 0} function enter() chests.gem.n = 3 end"}};
  const Files migrated = with_files(
      mod_off, {{"game.json", R"({"version": 2})"},
                {"migrations/2.lua",
                 "return function(g) for _, chest in pairs(g.chests) do chest.n = chest.n * 10 end end"}});
  const Files later = with_files(migrated, {{"more.lua", ""}});
  const Files on = with_files(mod_off, mod), back = with_files(later, mod);
  const std::string missed =
      "main.chests.gem: it is back as it was, since it was out of the game when migrations/2.lua ran";
  BOOST_TEST(contains(through({on, mod_off, migrated, later, back}, true), missed));
  BOOST_TEST(!contains(through({on, mod_off, back}, true), missed));
  BOOST_TEST(!contains(through({on, migrated, back}, true), missed));
}

BOOST_AUTO_TEST_CASE(a_shipped_rename_needs_no_edit_when_a_later_migration_takes_its_name_away) {
  BOOST_TEST(
      through({{{"main.lua", "gold = 0 function update() gold = gold + 5 end"}},
               {{"main.lua", "purse = {n = 0} function update() purse.n = purse.n + 5 print(purse.n) end"},
                {"game.json", R"({"version": 3})"},
                {"migrations/2.json", R"({"renamed": {"gold": "coins"}})"},
                {"migrations/3.lua", "return function(g) g.purse = {n = g.coins} g.coins = nil end"}}}) ==
      "10|");
}

BOOST_AUTO_TEST_CASE(a_script_may_come_and_go_under_a_menu) {
  const Files on =
      with_files(under_menu, {{"states/town/mod.lua",
                               "game.shared.pets = {n = 0} function enter() game.shared.pets.n = 7 "
                               "end function update() print(game.shared.pets.n) end"}});
  BOOST_TEST(through({on, under_menu, on}) == "7|");
  BOOST_TEST(
      through({under_menu, with_files(under_menu, {{"states/town/mod.lua",
                                                    "function loaded() game.shared.pet = 'dog' end function "
                                                    "resume() print(game.shared.pet) end"}})}) == "dog|");
}

BOOST_AUTO_TEST_CASE(a_removal_under_a_menu_spares_what_the_menu_has_changed) {
  const Files menu = with_files(
      under_menu, {{"states/menu/edit.lua", "function enter() game.shared.pets.cat.n = 9 end"},
                   {"states/town/show.lua", "function resume() print(game.shared['pe' .. 'ts'].cat.n) end"}});
  BOOST_TEST(through({with_files(menu, {{"states/town/mod.lua", "game.shared.pets = {cat = {n = 0}}"}}),
                      menu}) == "9|");
}

BOOST_AUTO_TEST_CASE(what_a_late_module_cannot_take_from_a_patch_is_reported) {
  const auto late = [](const Files& files) {
    return through({version_of(files, false), version_of(files, true)}, true);
  };
  BOOST_TEST(
      contains(late({{"lib/all.lua", "return {}"},
                     {"lib/late.lua", "require('lib.all').sword = {damage = «5¦6»}"},
                     {"main.lua", "local all = require 'lib.all' function update() require 'lib.late' end"}}),
               "sword: a module that play required writes it"));
  BOOST_TEST(contains(late({{"lib/base.lua", "return {price = «5¦6»}"},
                            {"lib/late.lua", "return {price = require('lib.base').price * 2}"},
                            {"main.lua", "require 'lib.base' function update() require 'lib.late' end"}}),
                      "did not follow the patch in main.<lib.late>"));
}

BOOST_AUTO_TEST_SUITE_END()
