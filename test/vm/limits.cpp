#include "support/play.hpp"
#include "support/unknown_layout.hpp"
#include "vm/heap.hpp"

using namespace moonstate;
using namespace support;

BOOST_AUTO_TEST_SUITE(vm_tests)

BOOST_AUTO_TEST_CASE(this_lua_passes_the_self_test) { BOOST_TEST(detail::layout_is_known()); }

BOOST_AUTO_TEST_CASE(on_an_unknown_layout_a_game_plays_and_refuses_what_needs_it) {
  const std::string script = R"(local list = require('@moonstate/fastlist').zeros(1) t = {b = list, a = print}
    function pause() print('paused') end
    function update(tick) for k in pairs(t) do print(k) end if tick == 2 then game.push('main') end end)";
  const std::string saved = Play(script).bytes();
  const UnknownLayout unknown;
  Play play(script);
  BOOST_TEST(play.ticks(1) == "a|b|");
  BOOST_TEST(contains(error_of([&] { play.ticks(1); }), "push main: this build of Lua"));
  BOOST_TEST(contains(error_of([&] { play.load(saved); }), "this build of Lua"));
  BOOST_TEST(contains(error_of([&] { play.bytes(); }), "this build of Lua"));
  BOOST_TEST(play.ticks(1) == "a|b|a|b|");
}

BOOST_AUTO_TEST_CASE(no_pcall_swallows_the_budget) {
  for (const char* spin :
       {"spin()", "while true do pcall(spin) end", "while true do xpcall(spin, tostring) end",
        "while true do coroutine.resume(coroutine.create(spin)) end"}) {
    Play play(fmt::format("local function spin() while true do end end function update() {} end", spin),
              {.limits = {.instructions = 50000}});
    BOOST_TEST(contains(error_of([&] { play.ticks(1); }), "budget of 50000 instructions"));
  }
  BOOST_TEST(promised("function enter() for i = 1, 3 do for _ = 1, 30000 do end print(i) game.wait() end end",
                      3, {.limits = {.instructions = 50000}}) == "1|2|3|");
}

BOOST_AUTO_TEST_CASE(what_was_saved_under_a_memory_limit_loads_under_it) {
  const Options options{.limits = {.lua_bytes = 2 << 20}};
  const std::string script =
      "function enter() print(pcall(function() while true do t = {t} end end)) for _ = 1, 300 do t = t[1] "
      "end end function update() print('on') end";
  Play play(script, options);
  BOOST_TEST(play.ticks(0) == "false\tnot enough memory|");
  Play twin(script, options);
  twin.load(play.bytes());
  BOOST_TEST(twin.ticks(1) == "on|");
}

BOOST_AUTO_TEST_CASE(each_allocation_may_fail_in_a_save_or_a_load) {
  Play play(Source::folder(in_project("fixtures/format-1/game")));
  play.ticks(3);
  const std::string saved = play.bytes();
  static int countdown = 0;
  for (const bool loads : {false, true}) {
    int failures = 0;
    for (bool has_failed = true; has_failed; ++failures) {
      // Lua collects and tries once more, so two in a row fail.
      countdown = failures;
      detail::Heap::refuses = [] { return --countdown == -1 || countdown == -2; };
      const std::string error = error_of([&] {
        if (loads) {
          play.load(saved);
        } else {
          play.bytes();
        }
      });
      detail::Heap::refuses = nullptr;
      has_failed = countdown < 0;
      if (failures % 16 == 0 || error.empty())
        BOOST_TEST_REQUIRE((play.bytes() == saved), "after failure " << failures << ": " << error);
    }
    BOOST_TEST(failures > 5);
  }
}

BOOST_AUTO_TEST_SUITE_END()
