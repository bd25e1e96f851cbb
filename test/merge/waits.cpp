#include <fmt/format.h>

#include "support/patch.hpp"

using namespace moonstate;
using namespace support;

BOOST_AUTO_TEST_SUITE(merge_tests)

BOOST_AUTO_TEST_CASE(a_tuned_statement_that_crosses_a_wait_makes_the_task_stale) {
  BOOST_TEST(contains(
      after_patch("gold = 9 function enter() «gold = gold - 1¦» game.wait(2) «¦gold = gold - 2» end"),
      "would run twice"));
  BOOST_TEST(contains(
      after_patch("gold = 9 function enter() «¦gold = gold - 2» game.wait(2) «gold = gold - 1¦» end"),
      "would never run"));
}

BOOST_AUTO_TEST_CASE(a_statement_that_crosses_a_wait_into_a_helper_or_out_of_one_makes_the_task_stale) {
  const std::string start = "gold = 0 local function give(n) gold = gold + n end function tip() give(1) end ";
  BOOST_TEST(
      contains(after_patch(start + "function enter() «¦give(10)» game.wait(2) «gold = gold + 10¦» end"),
               "would never run"));
  BOOST_TEST(
      contains(after_patch(start + "function enter() «give(10)¦» game.wait(2) «¦gold = 10 + gold» end"),
               "would run twice"));
  BOOST_TEST(
      after_patch(start + "function enter() game.wait(2) «gold = gold + 10¦give(10)» print(gold) end") ==
      "10|");
}

BOOST_AUTO_TEST_CASE(a_statement_that_crosses_a_wait_into_another_file_makes_the_task_stale) {
  const Files files = {{"lib/bank.lua", "return {give = function(n) gold = gold + n end}"},
                       {"main.lua",
                        "local bank = require 'lib.bank' gold = 0 function enter() «gold = gold + 10¦» "
                        "game.wait(2) «¦bank.give(10)» end"}};
  BOOST_TEST(contains(after_patch(files), "would run twice"));
}

BOOST_AUTO_TEST_CASE(a_local_that_has_only_another_name_keeps_its_value) {
  const Files files = {{"main.lua",
                        "function enter() local «hp¦life» = 30 while «hp¦life» > 0 do game.wait(1) «hp¦life» "
                        "= «hp¦life» - 8 print(«hp¦life») end end"}};
  BOOST_TEST(report_of_patch(files) == "14|");
}

BOOST_AUTO_TEST_CASE(a_task_is_stale_where_nothing_would_undo_what_it_has_done) {
  BOOST_TEST(contains(after_patch("function enter() «frozen = true¦» game.wait(2) «frozen = false¦» end"),
                      "would have undone"));
}

BOOST_AUTO_TEST_CASE(an_assignment_that_waits_carries_on_across_the_256th_constant) {
  std::string constants = "local _ = {";
  for (int i = 0; i < 300; ++i) constants += std::to_string(i) + ".5,";
  for (const std::string target : {"choice", "up.choice", "own.choice", "up.inner.choice"}) {
    for (const std::string& change : {"«¦do " + constants + "} end»", "«do " + constants + "} end¦»"}) {
      BOOST_TEST(after_patch(fmt::format(
                     "local up = {{inner = {{}}}} local function ask() game.wait(2) return 'yes' end "
                     "function enter() local own = {{}} {0} {1} = '' .. ask() print({1}) end",
                     change, target)) == "yes|");
    }
  }
}

BOOST_AUTO_TEST_CASE(a_returned_call_inside_a_generic_for_is_no_tail_call) {
  BOOST_TEST(after_patch(R"(local function ask() game.wait(2) return 'asked' end
    local function pick() local n = 0 local function count() n = n + 1 end
      for _ in ipairs {1} do count() if n < «3¦4» then return ask() end end end
    function enter() print(pick()) end)") == "asked|");
}

BOOST_AUTO_TEST_CASE(a_reload_carries_on_after_a_deleted_line_and_repeats_nothing) {
  Files files = version_of({{"main.lua", R"(local function say(line) print(line) game.wait(1) end
    gold = 0 function enter() gold = gold + 50 say('take this') say('good luck') say('farewell') print(gold) end)"}},
                           false);
  Source source = source_of(files);
  source.read = [&](const std::string& path) { return source_of(files).read(path); };
  Play play(source);
  BOOST_TEST(play.ticks(1) == "take this|good luck|");
  files["main.lua"].erase(files["main.lua"].find("say('good luck')"), 16);
  BOOST_TEST(play.game.reload().restarted.empty());
  play.load(play.bytes());
  BOOST_TEST(play.ticks(2) == "farewell|50|");
}

BOOST_AUTO_TEST_SUITE_END()
