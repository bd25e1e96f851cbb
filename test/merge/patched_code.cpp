#include "support/patch.hpp"

using namespace moonstate;
using namespace support;

namespace {}  // namespace

BOOST_AUTO_TEST_SUITE(merge_tests)

BOOST_AUTO_TEST_CASE(a_callback_is_not_the_one_that_a_patch_puts_around_it) {
  const std::string chain =
      "function after(what, run) pending = run end function update(t) if t == 2 then pending() end end ";
  const std::string inner =
      "after('head', function() gold = (gold or 0) + 50 print('paid', gold, 'coins') end)";
  BOOST_TEST(after_patch(chain + "function enter() «¦after('flash', function() »" + inner + "«¦ end)» end")
                 .ends_with("paid\t50\tcoins|"));
  BOOST_TEST(contains(
      after_patch(chain + "function enter() «after('flash', function() ¦»" + inner + "« end)¦ print()» end"),
      "is gone"));
}

BOOST_AUTO_TEST_CASE(a_split_guess_lists_its_candidates) {
  BOOST_TEST(contains(
      after_patch(
          "function enter() run = nil\n«keep(function() g = g + 50 end)¦keep(function() g = g + 20 end)\n"
          "keep(function() g = g + 80 end)» end function keep(f) run = f end"),
      "fits 2 functions (main.lua:2, main.lua:3)"));
}

BOOST_AUTO_TEST_CASE(a_copy_that_nothing_runs_does_not_outrank_an_edit) {
  const std::string script =
      "function keep(f) run = f end function enter() keep(function() print('gold', «5¦6») end) end function "
      "update() run() end";
  Files patched = version_of({{"main.lua", script}}, true);
  patched["old/main.lua"] = version_of({{"", script}}, false)[""];
  Play old(version_of({{"main.lua", script}}, false));
  old.ticks(1);
  Play play(patched);
  play.load(old.bytes());
  BOOST_TEST(play.ticks(1) == "gold\t6|");
}

BOOST_AUTO_TEST_CASE(a_removed_method_goes_and_a_renamed_global_class_is_found) {
  BOOST_TEST(after_patch("A = {} A.__index = A function A:go() print(1) end «function A:old() end¦» "
                         "function enter() a = setmetatable({}, A) end function update() a:go() end") ==
             "1|");
  BOOST_TEST(after_patch("«A¦B» = {} «A.__index = A¦B.__index = B» function «A¦B»:go() "
                         "print(getmetatable(self) == «A¦B», 'is of its class') end "
                         "function «A¦B»:stop() self.speed = 0 end function enter() a = setmetatable({}, "
                         "«A¦B») end function update() a:go() end") == "true\tis of its class|");
}

BOOST_AUTO_TEST_CASE(a_function_that_boot_filed_under_a_counter_is_put_back) {
  for (const char* key : {"n", "n + 100", "'timer ' .. n"}) {
    BOOST_TEST(contains(after_patch(fmt::format(R"(timers = {{}} local n = 0
      local function after(run) n = n + 1 timers[{0}] = {{run = run}} end
      «¦after(function() print('new') end)» after(function() print('old', 1) end)
      function update() local n = 1 timers[{0}].run() end)",
                                                key)),
                        "old\t1|"));
  }
  BOOST_TEST(after_patch("local function a() print('a') end local function b() print('b') end "
                         "config = {mind = «a¦b»} function update() config.mind() end") == "b|");
}

BOOST_AUTO_TEST_CASE(a_late_module_that_moves_keeps_its_state) {
  const std::string module = "local M, n = {}, 0 function M.next() n = n + 1 return n end return M";
  Play old(
      Files{{"main.lua", "function update() print(require('lib.a').next()) end"}, {"lib/a.lua", module}});
  old.ticks(2);
  Play patched(
      Files{{"main.lua", "function update() print(require('new.b').next()) end"}, {"new/b.lua", module}});
  BOOST_TEST(patched.load(old.bytes()).lines().empty());
  BOOST_TEST(patched.ticks(1) == "3|");
}

BOOST_AUTO_TEST_CASE(a_task_keeps_its_locals_by_name) {
  BOOST_TEST(
      after_patch(
          "function enter() local «a, b = 1, 2¦b, c, a = 7, 'new', 9» game.wait(2) print(a, b, «0¦c») end") ==
      "1\t2\tnew|");
  BOOST_TEST(after_patch("function enter() local n = 1 add = function() n = n + 1 end «¦local pad = -1.5» "
                         "game.wait(2) add() print(n, «0¦pad») end") == "2\t-1.5|");
  BOOST_TEST(after_patch("local function step() game.wait(2) return 4 end function enter() «¦local k = "
                         "true» for v in step do print(v, «0¦k») break end end") == "4\ttrue|");
  BOOST_TEST(after_patch("local function f() «local r = game.wait(2) return 1¦return game.wait(2)» end "
                         "function enter() f() print('on') end") == "on|");
}

BOOST_AUTO_TEST_CASE(a_stale_task_is_told_why) {
  for (const auto& [script, cause] : std::vector<std::pair<std::string, std::string>>{
           {"function enter() «¦local n = tostring(1)» game.wait(2) print(«1¦n») end", "the new local 'n'"},
           {"function enter(«¦...») game.wait(2) print(«1¦...») end", "`...`"},
           {"function enter() «local n = 1¦» game.wait(2) print(n) end", "'n' is no longer its local"},
           {"function enter() «x = 1¦» game.wait(2) «¦x = 1» end", "run twice"}})
    BOOST_TEST(contains(after_patch(script), cause));
}

BOOST_AUTO_TEST_CASE(a_hot_reload_carries_a_task_into_the_new_code) {
  const auto files =
      std::make_shared<Files>(Files{{"main.lua", "function enter() print('a') game.wait(2) print(1) end"}});
  Play play(Source{.read = [files](const std::string& path) { return source_of(*files).read(path); },
                   .list = [files](const std::string& path) { return source_of(*files).list(path); }});
  play.ticks(1);
  (*files)["main.lua"] = "function enter() print('a') game.wait(2) print(1 + 0.5) end";
  BOOST_TEST(play.game.reload().lines().empty());
  BOOST_TEST(play.ticks(1) == "1.5|");
}

BOOST_AUTO_TEST_SUITE_END()
