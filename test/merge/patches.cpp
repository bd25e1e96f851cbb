#include "support/patch.hpp"

using namespace moonstate;
using namespace support;

BOOST_AUTO_TEST_SUITE(merge_tests)

BOOST_AUTO_TEST_CASE(a_closure_gets_new_code_and_its_upvalues_by_name) {
  BOOST_TEST(after_patch(R"(«¦local bonus = 100 local function other() end»
    local function make(a, b) return function() return «a - b¦-b + a + bonus» end end
    function enter() t = {make(5, 3)} end function update() print(t[1]()) end)") == "102|");
}

BOOST_AUTO_TEST_CASE(classes_gain_methods_and_tables_gain_defaults) {
  BOOST_TEST(after_patch(R"(
    Hero = {} Hero.__index = Hero «¦function Hero:shout() return self.name end» function Hero.old() end
    options = {volume = «5¦7», removed = 1, «¦subtitles = true»} «¦fresh = 'new'» local speed, used = «1¦2», «1¦3»
    function enter() hero = setmetatable({name = 'Wren'}, Hero) options.removed = nil used = used + 10 end
    function update() «local _ = speed¦print(hero:shout(), options.volume, options.removed, options.subtitles, fresh, speed, used)» end)") ==
             "did not follow the patch in main.<main.lua:used>: play has changed "
             "it|Wren\t7\tnil\ttrue\tnew\t2\t11|");
}

BOOST_AUTO_TEST_CASE(a_task_carries_on_in_unchanged_code) {
  BOOST_TEST(after_patch("«¦-- a comment\n\n» function enter() game.wait(2) print('«teh¦the» end') end") ==
             "the end|");
}

BOOST_AUTO_TEST_CASE(a_task_in_changed_code_is_refused_dropped_or_restarted) {
  const std::string script = R"(
    local function patrol(name) local _ <close> = setmetatable({}, {__close = function() print('closed') end}) «game.wait(5)¦print(name) game.wait_for('alarm', 5)» end
    function enter() task = game.spawn(patrol, 'sentry') end function update() «¦print(coroutine.status(task))» end)";
  const std::string why =
      "waits inside the function 'patrol' in main.lua, which has changed: the call that it waits in is gone";
  BOOST_TEST(contains(after_patch(script), why));
  BOOST_TEST(after_patch(script, StaleTasks::drop) == "dropped a task that " + why + "|closed|dead|");
  BOOST_TEST(after_patch(script, StaleTasks::restart) ==
             "restarted a task that " + why + "|closed|sentry|suspended|");
}

BOOST_AUTO_TEST_CASE(a_function_that_is_gone_or_fits_two_is_refused) {
  BOOST_TEST(contains(after_patch("«local function explode() end¦» function enter() traps = {explode} end"),
                      "'explode' in main.lua is gone"));
  BOOST_TEST(contains(
      after_patch("function enter() t = {function() return «1¦2» end «¦, function() return 3 end»} end"),
      "fits 2 functions"));
}

BOOST_AUTO_TEST_CASE(a_typo_is_mended_in_one_of_several_functions_alike) {
  BOOST_TEST(after_patch(R"(
    function enter() lines = {function() print('hello') end, function() print('«teh¦the» end') end} end
    function update() for _, line in ipairs(lines) do line() end end)") == "hello|the end|");
}

BOOST_AUTO_TEST_CASE(a_stale_coroutine_is_reported) {
  BOOST_TEST(after_patch(R"(local function steps() «coroutine.yield()¦steps = nil» end
                            function enter() co = coroutine.create(steps) coroutine.resume(co) end)",
                         StaleTasks::drop) ==
             "dropped the coroutine main.co, which waits inside the function 'steps' in main.lua, which has "
             "changed: the call that it waits in is gone|");
}

BOOST_AUTO_TEST_CASE(the_records_of_a_late_module_gain_fields) {
  BOOST_TEST(
      after_patch(Files{
          {"main.lua",
           "function update() local m = require 'lib.late' local a, b = m.list[1], m.list[2] m.best = b "
           "print(a.gone, a.weight, b.weight, b.edge) a.gone = nil end"},
          {"lib/late.lua",
           "local list = {{id = 'axe', gone = 1, «¦weight = 3, edge = 9»}, {id = 2, «¦weight = 4»}} return "
           "{list = list, best = list[1]}"}}) == "nil\t3\t4\tnil|");
}

BOOST_AUTO_TEST_CASE(a_late_module_gains_no_field_through_a_shortcut_that_play_moved) {
  const auto outcome = [](const std::string& tables, const std::string& a, const std::string& b) {
    return after_patch(Files{{"main.lua", "function update() local M = require 'lib.late' M.best = " + b +
                                              " print(" + a + ".weight, " + b + ".weight) end"},
                             {"lib/late.lua", "local M = " + tables + " M.best = " + a + " return M"}});
  };
  BOOST_TEST(outcome("{list = {{name = 'a', «¦weight = 1»}, {name = 'b'}}}", "M.list[1]", "M.list[2]") ==
             "1\tnil|");
  BOOST_TEST(outcome("{easy = {«¦weight = 1»}, hard = {}}", "M.easy", "M.hard") == "1\tnil|");
}

BOOST_AUTO_TEST_CASE(a_late_modules_local_keeps_its_value_through_a_rename) {
  BOOST_TEST(after_patch(Files{
                 {"main.lua", "function update() print(require('lib.late')()) end"},
                 {"lib/late.lua", "local «a¦b» = 0 return function() «a¦b» = «a¦b» + 1 return «a¦b» end"}}) ==
             "2|");
}

BOOST_AUTO_TEST_CASE(a_late_module_is_saved_whole_and_gains_what_is_new) {
  BOOST_TEST(
      after_patch(
          Files{
              {"main.lua",
               "function update() local m = require 'lib.late' m.gone = nil print(m.count(), m.added and "
               "m.added(), m.gone, m.level, runs) end"},
              {"lib/late.lua",
               R"(runs = (runs or 0) + 1 local M, n = {gone = 1, level = game.tick() + runs}, 0 «¦local step = 10»
                                  function M.count() n = n + «1¦step» return n end «¦function M.added() return n + M.level end» return M)"}})
          .ends_with("11\t13\tnil\t2\t1|"));
  BOOST_TEST(after_patch(
                 Files{{"main.lua",
                        "«¦local early = require 'lib.late'» function update() "
                        "print(require('lib.late').count() «¦, early.count()») end"},
                       {"lib/late.lua", "local n = 0 return {count = function() n = n + 1 return n end}"}}) ==
             "2\t3|");
}

BOOST_AUTO_TEST_CASE(migrations_run_in_turn_and_other_saves_are_refused) {
  Files files = {{"game.json", R"({"version": «1¦10»})"},
                 {"main.lua", "path = '' function update() print(path) end"},
                 {"migrations/1.lua", "error('not this one')"},
                 {"migrations/10.lua", "return function(globals) globals.path = globals.path .. 'ten' end"},
                 {"migrations/2.lua", "return function(globals, state) globals.path = state end"}};
  BOOST_TEST(
      after_patch(files) ==
      "migrated to version 2 with migrations/2.lua|migrated to version 10 with migrations/10.lua|mainten|");
  files["game.json"] = R"({"version": «2¦1»})";
  BOOST_TEST(contains(after_patch(files), "newer version"));
  files["game.json"] = R"({"name": "«a¦b»"})";
  BOOST_TEST(contains(after_patch(files), "another game"));
}

BOOST_AUTO_TEST_SUITE_END()
