#include "support/patch.hpp"

using namespace moonstate;
using namespace support;

namespace {

std::string with_items(const std::string& items) {
  return after_patch(Files{{"lib/items.lua", "return {" + items + "}"},
                           {"main.lua",
                            "local items = require 'lib.items' function enter() held = items[2] end function "
                            "update() print(held.dmg) end"}});
}

/// `M` is the module's value. It prints `held.dmg`.
std::string with_module(const std::string& module, const std::string& play) {
  return after_patch(Files{{"lib/m.lua", "local M = {} " + module + " return M"},
                           {"main.lua", "local M = require 'lib.m' function enter() " + play +
                                            " end function update() print(held.dmg) end"}});
}

std::string with_closures(const std::string& list, const std::string& play,
                          const std::string& step = "«1¦2»") {
  return after_patch(Files{
      {"lib/m.lua",
       "local function counter(n) return function() n = n + " + step +
           " return n end end "
           "local function spell(name, power) return function() return name .. power end end return {" +
           list + "}"},
      {"main.lua",
       "local M = require 'lib.m' function enter() " + play + " end function update() print(held()) end"}});
}

}  // namespace

BOOST_AUTO_TEST_SUITE(merge_tests)

BOOST_AUTO_TEST_CASE(a_reference_to_a_record_is_never_to_another) {
  BOOST_TEST(with_items("«¦{id = 'new'},» {id = 'axe', dmg = 1}, {id = 'sword', dmg = «2¦20»}") == "20|");
  BOOST_TEST(with_items("«¦{dmg = 9},» {dmg = 1}, {dmg = 2}") == "2|");
  BOOST_TEST(with_items("{dmg = 1}, {dmg = «2¦20»}") == "20|");
  BOOST_TEST(with_items("«{dmg = 1}, {dmg = 2}¦{dmg = 2, rare = true}, {dmg = 1, rare = false}»") == "2|");
  BOOST_TEST(contains(with_items("{dmg = 1}, «{dmg = 2}¦{dmg = 20}, {dmg = 30}»"), "no sure place|2|"));
  BOOST_TEST(contains(with_items("{id = 'axe'}, {id = «'sword'¦'club'»}"), "no longer make"));
}

BOOST_AUTO_TEST_CASE(a_shortcut_that_a_patch_moves_takes_no_reference_along) {
  for (const std::string list :
       {"{{id = 'axe', dmg = 1}, {id = 'sword', dmg = 2}}", "{{dmg = 1}, {dmg = 2}}"}) {
    const std::string items = "M.items = " + list;
    BOOST_TEST(with_module(items + " M.best = M.items[«1¦2»]", "held = M.items[1]") == "1|");
    BOOST_TEST(with_module(items + " «M.best = M.items[1]¦»", "held = M.items[1]") == "1|");
    BOOST_TEST(with_module(items + " M.best = M.items[«1¦2»]", "M.best.dmg = 7 held = M.items[2]") == "2|");
    BOOST_TEST(with_module(items + " local best = M.items[«1¦2»] function M.best() return best end",
                           "held = M.best()") == "1|");
  }
  const std::string levels = "M.easy, M.hard = {dmg = «1¦3», lives = 9}, {dmg = 2, lives = 1} ";
  BOOST_TEST(with_module(levels + "M.default = M.«easy¦hard»", "held = M.easy") == "3|");
  BOOST_TEST(with_module(levels + "M.usual = M.«easy¦hard»", "held = M.easy") == "3|");
  BOOST_TEST(with_module("M.a = {{stats = {dmg = 1}}, {stats = {dmg = 2}}} M.best = M.a[«1¦2»]",
                         "held = M.a[1].stats") == "1|");
  BOOST_TEST(with_module("local function class(n) local C = {dmg = n} C.__index = C return C end "
                         "M.Knight, M.Mage = class(1), class(2) M.Default = M.«Knight¦Mage»",
                         "held = setmetatable({}, M.Knight)") == "1|");
}

BOOST_AUTO_TEST_CASE(a_shortcut_does_not_stand_in_for_a_record_that_is_gone) {
  BOOST_TEST(contains(
      with_module("M.items = {«{id = 'axe', dmg = 1},¦» {id = 'sword', dmg = 2}} M.best = M.items[1]",
                  "held = M.best"),
      "no longer make"));
  BOOST_TEST(contains(
      with_module("M.items = {«{dmg = 1},¦» {dmg = 2}, {dmg = 3}} M.best = M.items[1]", "held = M.best"),
      "no longer make"));
}

BOOST_AUTO_TEST_CASE(a_table_outlasts_the_renaming_of_a_local_that_refers_to_it) {
  BOOST_TEST(
      with_module("M.config = {dmg = «1¦2»} local «old¦new» = M.config function M.get() return «old¦new» end",
                  "held = M.config") == "2|");
}

BOOST_AUTO_TEST_CASE(a_list_of_records_that_have_keys_does_not_hinder_tuning_them) {
  const std::string order = " M.order = {M.easy, M.hard}";
  BOOST_TEST(with_module("M.easy, M.hard = {dmg = «1¦3»}, {dmg = «2¦4»}" + order, "held = M.easy") == "3|");
  BOOST_TEST(with_module("M.easy, M.hard = {name = '«Easy¦Story»', dmg = 1}, {name = 'Hard'}" + order,
                         "held = M.easy") == "1|");
}

BOOST_AUTO_TEST_CASE(a_shared_upvalue_outlasts_one_closure_that_stops_using_it) {
  BOOST_TEST(after_patch(R"(
    local function Door()
      local open = false «¦local function flip() open = not open end»
      return {flip = function() «open = not open¦flip()» end, show = function() return open end}
    end
    local door = Door() function enter() door.flip() end function update() print(door.show()) end)")
                 .ends_with("true|"));
}

BOOST_AUTO_TEST_CASE(a_record_belongs_to_the_module_that_made_it) {
  BOOST_TEST(after_patch(Files{{"lib/items.lua", "return {all = {{dmg = 1}, {dmg = 2}}}"},
                               {"lib/a_config.lua", "return {first = require('lib.items').all[«1¦2»]}"},
                               {"main.lua",
                                "local config = require 'lib.a_config' function enter() held = config.first "
                                "end function update() print(held.dmg) end"}}) == "1|");
}

BOOST_AUTO_TEST_CASE(closures_of_one_function_are_told_by_their_upvalues) {
  BOOST_TEST(with_closures("«¦counter(5),» counter(10), counter(20)", "held = M[2]") == "23|");
  BOOST_TEST(with_closures("«counter(10), counter(20)¦counter(20), counter(10)»", "held = M[1]") == "13|");
  BOOST_TEST(with_closures("counter(0), counter(0)", "held = M[2] held()") == "4|");
  BOOST_TEST(with_closures("«{f = counter(10)}, {f = counter(20)}¦{f = counter(20)}, {f = counter(10)}»",
                           "held = M[1].f", "1") == "12|");
  BOOST_TEST(with_closures("«spell('ice', 1), spell('fire', 2)¦spell('fire', 3), spell('ice', 4)»",
                           "held = M[1]") == "ice4|");
  BOOST_TEST(with_closures("a = counter(10), b = counter(20)", "held = M.b") == "23|");
  BOOST_TEST(with_closures("a = counter(10), «b = counter(20)¦»", "held = M.b") == "23|");
}

BOOST_AUTO_TEST_CASE(the_cells_of_a_grid_keep_their_places_when_all_gain_a_field) {
  const auto grid = [](const std::string& rows) {
    return "M.grid = {} for y = 1, " + rows +
           " do M.grid[y] = {} for x = 1, 3 do M.grid[y][x] = {dmg = 0, «¦wet = false»} end end";
  };
  const std::string play =
      "M.grid[2][3].dmg = 5 held = setmetatable({}, {__index = function() return M.grid[2][3].dmg + "
      "M.grid[2][2].dmg * 10 end})";
  BOOST_TEST(with_module(grid("3"), play) == "5|");
  BOOST_TEST(contains(with_module(grid("«3¦4»"), play), "no sure place|5|"));
}

BOOST_AUTO_TEST_SUITE_END()
