#include "support/patch.hpp"

using namespace moonstate;
using namespace support;

BOOST_AUTO_TEST_SUITE(merge_tests)

BOOST_AUTO_TEST_CASE(a_callback_stays_in_its_branch_though_its_neighbour_gets_its_number) {
  BOOST_TEST(after_patch(R"(local function hold(f) return {f} end
    local function skill(kind)
      if kind == 1 then return hold(function() return «1¦2» end)
      elseif kind == 2 then return hold(function() return «2¦3» end)
      else return hold(function() return «3¦4» end) end
    end
    function enter() a, b = skill(2), skill(3) end function update() print(a[1](), b[1]()) end)") == "3\t4|");
}

BOOST_AUTO_TEST_CASE(a_callback_is_known_by_the_name_that_it_goes_to) {
  BOOST_TEST(after_patch(R"(local function hold(f) return {f} end
    function enter() t = {a = hold(function() return «1¦5» end), b = hold(function() return «2¦6» end)} end
    function update() print(t.a[1](), t.b[1]()) end)") == "5\t6|");
}

BOOST_AUTO_TEST_CASE(a_callback_is_any_that_has_its_text) {
  BOOST_TEST(after_patch(R"(local function add(f) table.insert(all, f) end
    function enter() all = {} local n = 7 add(function() return n end) «add(function() return n end)¦» end
    function update() print(all[1](), all[2]()) end)") == "7\t7|");
}

BOOST_AUTO_TEST_CASE(a_closure_gets_an_outer_local_of_its_own_call_or_a_constant) {
  const std::string makers = R"(local function make(name, count)
      local BONUS = 10
      local function fact(n) return n < 2 and 1 or n * fact(n - 1) end
      return {show = function() return name, count end, get = function() return name«¦, count, BONUS + fact(3)» end}
    end )";
  BOOST_TEST(after_patch(makers + "function enter() a, b = make('a', 1), make('b', 2) end function update() "
                                  "print(a.get()) print(b.get()) end") == "a\t1\t16|b\t2\t16|");
  BOOST_TEST(contains(after_patch(makers + "function enter() a, b = make('a', 1), make('b', 2).get end"),
                      "now uses the upvalue 'count'"));
}

BOOST_AUTO_TEST_CASE(a_closure_gets_no_local_of_another_round_of_a_loop) {
  BOOST_TEST(contains(after_patch(R"(function enter() local shared = 0 gets = {}
      for i = 1, 2 do
        gets[i] = function() return shared«¦ + i» end
        last = function() return shared, i end
      end end)"),
                      "now uses the upvalue 'i'"));
}

BOOST_AUTO_TEST_CASE(a_function_keeps_its_declared_name_past_255_constants) {
  std::string lines;
  for (int i = 0; i < 300; ++i) lines += "'line " + std::to_string(i) + "',";
  const std::string script =
      "LINES = {" + lines +
      R"(} function «reward() return 1¦prize() return 10 + 2» end function punish() return -1 end
    function enter() pending = «reward¦prize» end function update() print(pending()) end)";
  BOOST_TEST(contains(after_patch(script), R"(put "main.lua:reward": "main.lua:prize")"));
  BOOST_TEST(
      after_patch(Files{{"main.lua", script},
                        {"game.json", R"({"version": «1¦2»})"},
                        {"migrations/2.json", R"({"renamed": {«¦"main.lua:reward": "main.lua:prize"»}})"}})
          .ends_with("|12|"));
}

BOOST_AUTO_TEST_CASE(a_new_timer_does_not_take_over_the_age_of_one_that_is_gone) {
  const std::string start = R"(local timers = {}
    local function every(period, action) timers[#timers + 1] = {period = period, age = 0, action = action} end
    function update() for _, timer in ipairs(timers) do timer.age = timer.age + 1 timer.action(timer.age) end end )";
  const std::string rain = " every(3, function() wet = not wet end) ";
  const std::string bell = " every(1, function() rung = true end) ";
  BOOST_TEST(
      after_patch(start + bell + "«" + rain + "¦every(2, function(age) print(age) end)»").ends_with("|1|"));
  BOOST_TEST(after_patch(start + "«" + rain + "¦»" + bell + "«¦every(3, function(age) print(age) end)»")
                 .ends_with("|1|"));
}

BOOST_AUTO_TEST_SUITE_END()
