#include "support/patch.hpp"

using namespace moonstate;
using namespace support;

namespace {

/// Its callbacks run in the first tick after the load, and theirs right after them.
std::string shop(const std::string& buy) {
  return R"(gold, queue = 9, {}
    function later(callback) queue[#queue + 1] = callback end
    function pay(price) gold = gold - price end
    function buy() )" +
         buy + R"( end
    function enter() buy() end
    function update(tick)
      while tick > 1 and queue[1] do table.remove(queue, 1)() end
      print(gold)
    end)";
}

const std::string moved_in = "«gold = gold - 1¦» later(function() «¦gold = gold - 2» print('sold') end)";

}  // namespace

BOOST_AUTO_TEST_SUITE(merge_tests)

BOOST_AUTO_TEST_CASE(a_statement_that_moves_into_a_pending_callback_or_out_of_one_is_refused) {
  BOOST_TEST(contains(after_patch(shop(moved_in)), "main.lua:4 has moved into a callback"));
  BOOST_TEST(contains(after_patch(shop("«¦pay(1)» later(function() «pay(1)¦» print('sold') end)")),
                      "would never run"));
  BOOST_TEST(contains(
      after_patch(shop("«pay(1)¦» later(function() later(function() «¦pay(1)» end) print('sold') end)")),
      "would run twice"));
}

BOOST_AUTO_TEST_CASE(a_moved_statement_is_seen_in_a_callback_with_a_name_and_through_a_helper) {
  for (const char* buy :
       {"«pay(1)¦» local function done() «¦pay(1)» print('sold') end later(done)",
        "«pay(1)¦» job = {done = function() «¦pay(1)» print('sold') end}",
        "local price = 1 «gold = gold - price¦» later(function() «¦pay(price)» print(price) end)"})
    BOOST_TEST(contains(after_patch(shop(buy)), "would run twice"));
  BOOST_TEST(after_patch(shop(
                 "«gold = 8¦» job = {reset = function() «¦gold = 8» print('new') end} «¦job.reset()»")) ==
             "8|");
}

BOOST_AUTO_TEST_CASE(other_edits_around_a_pending_callback_arrive) {
  BOOST_TEST(after_patch(shop("pay(1) later(function() «¦pay(1)» print('sold') end)")) == "sold|7|");
  BOOST_TEST(after_patch(shop("«print('a')¦» later(function() «¦print('b')» pay(1) end)")) == "b|8|");
  BOOST_TEST(after_patch(shop("«local n = #queue¦» later(function() «¦local n = #queue» pay(n + 1) end)")) ==
             "8|");
  BOOST_TEST(after_patch(shop("«pay(1)¦» later(function() print('sold') end) if gold < 0 then "
                              "later(function() «¦pay(1)» end) end")) == "sold|8|");
}

BOOST_AUTO_TEST_CASE(a_statement_that_only_goes_into_a_helper_has_not_moved) {
  BOOST_TEST(after_patch(shop("local price = 1 «gold = gold - price¦pay(price)» "
                              "later(function() «gold = gold - price¦pay(price)» print('sold') end)")) ==
             "sold|7|");
  BOOST_TEST(after_patch(shop("local price = 1 «gold = gold - price¦pay(price)» "
                              "later(function() «¦pay(price)» print('sold', price) end)")) == "sold\t1|7|");
}

BOOST_AUTO_TEST_CASE(a_callback_of_boots_takes_a_moved_statement) {
  BOOST_TEST(after_patch(R"(local hooks = {}
    local function set_up() «print('ready')¦» table.insert(hooks, function() «¦print('ready')» print('go') end) end
    set_up()
    function update() hooks[1]() end)") == "ready|go|");
}

BOOST_AUTO_TEST_CASE(the_fix_for_a_moved_statement_lets_a_migration_make_up_for_it) {
  Play old(version_of({{"main.lua", shop(moved_in)}}, false));
  old.ticks(1);
  Files patched = version_of({{"main.lua", shop(moved_in)}}, true);
  std::string fix;
  try {
    Play(patched).load(old.bytes());
  } catch (const Error& error) {
    fix = error.problems().front().fix;
  }
  patched["game.json"] = R"({"version": 2})";
  patched["migrations/2.json"] = R"({"renamed": {)" + fix + "}}";
  patched["migrations/2.lua"] = "return function(globals) globals.gold = globals.gold + #globals.queue end";
  Play mended(patched);
  mended.load(old.bytes());
  BOOST_TEST(mended.ticks(1) == "sold|7|");
}

BOOST_AUTO_TEST_SUITE_END()
