#include <atomic>
#include <future>
#include <random>

#include "debug/session.hpp"
#include "support/plain_driver.hpp"

using namespace moonstate;
using namespace support;

BOOST_AUTO_TEST_SUITE(debug_tests)

BOOST_AUTO_TEST_CASE(lines_step_both_ways_across_waits_and_calls) {
  DebugSession session(menu_game);
  BOOST_TEST(session->add_breakpoint("town/main.lua", 8).file == "states/town/main.lua");
  const std::string file = " states/town/main.lua:";
  BOOST_TEST(place_of(session->resume()) == "0" + file + "8");
  session->remove(0);
  BOOST_TEST(place_of(session->next()) == "2" + file + "9");
  BOOST_TEST(place_of(session->prev()) == "0" + file + "8");
  session->next();
  session->next();
  BOOST_TEST(place_of(session->into()) == "2" + file + "3");
  BOOST_TEST(session.print("n, purse.gold") + session.print("day", 1) == "1, 501");
  BOOST_TEST(session->tasks()[0].frames.at(1).function == "enter");
  BOOST_TEST(place_of(session->prev()) == "2" + file + "10");
  session->into();
  BOOST_TEST(place_of(session->out()) == "2" + file + "7");
  session->next();
  // The shop covers it for a tick.
  BOOST_TEST(place_of(session->next()) == "5" + file + "9");
  BOOST_TEST(place_of(session->prev()) == "2" + file + "8");
  BOOST_TEST(session.printed == "1|2|3|");
}

BOOST_AUTO_TEST_CASE(any_walk_that_ends_at_one_position_sees_one_state) {
  const std::string look = "game.tick(), game.shared.purse, math.random(99)";
  std::map<std::string, std::string> seen;
  std::string whole_output;
  for (unsigned seed = 0; seed < 8; ++seed) {
    std::mt19937 dice(seed);
    // With no memory to spare, most ticks have no checkpoint.
    DebugSession session(
        menu_game, {.ticks = 12, .history_bytes = seed % 2 == 0 ? std::size_t{1} : std::size_t{1} << 30});
    session->step(0);
    if (seed % 3 == 0) session->watch("game.shared.purse.gold");
    if (seed % 4 == 0)
      session->add_breakpoint("states/town/main.lua", 14,
                              "rawset(game.shared, 'junk', {}) and tick % 3 == 0");
    for (int move = 0; move < 30; ++move) {
      const std::array<std::function<Debugger::Stop()>, 8> ways = {
          [&] { return session->next(); },
          [&] { return session->prev(); },
          [&] { return session->into(); },
          [&] { return session->out(); },
          [&] { return session->resume(2); },
          [&] { return session->reverse(); },
          [&] { return session->go_to(static_cast<std::int64_t>(dice() % 9)); },
          [&] { return session->why("game.shared.purse.gold"); }};
      const Debugger::Stop stop =
          session->stop().tick > 9 ? session->go_to(1) : ways.at(dice() % ways.size())();
      if (session.print("game.shared.purse") == "nil") session->go_to(1);
      // These lines run once in a tick, and are where no call returns to.
      if (stop.file.empty() ? stop.reason != Debugger::Stop::Reason::tick
                            : stop.line != 14 && stop.line != 15)
        continue;
      const std::string state = session.print(look);
      BOOST_TEST_REQUIRE(
          seen.try_emplace(fmt::format("{}:{}", stop.tick, stop.line), state).first->second == state,
          "seed " << seed);
    }
    session->go_to(20);
    const std::string end = session.printed + session->snapshot(20).to_text();
    if (whole_output.empty()) whole_output = end;
    const auto differs_at =
        static_cast<std::size_t>(std::ranges::mismatch(end, whole_output).in1 - end.begin());
    BOOST_TEST_REQUIRE(end.substr(differs_at, 80) == whole_output.substr(differs_at, 80));
  }
  BOOST_TEST(seen.size() > 10U);
}

BOOST_AUTO_TEST_CASE(an_error_is_a_stop_with_its_frames) {
  DebugSession session(
      "local function cost(item)\n return math.abs(-1) + item.price\nend\nfunction update(tick)\n if tick == "
      "3 then print(cost {id = tick}) end\nend");
  BOOST_TEST(
      contains(place_of(session->resume(9)), "3 main.lua:2 main.lua:2: attempt to perform arithmetic"));
  BOOST_TEST(session.print("item") + session.print("tick", 1) == "{id = 3}3");
  BOOST_TEST(place_of(session->resume(2)) == "5");
  BOOST_TEST(session->reverse().line == 2);
  DebugSession broken("local x = 1\nerror('at boot')");
  BOOST_TEST(place_of(broken->resume()) == "0 main.lua:2 main.lua:2: at boot");
  BOOST_TEST(broken.print("x") == "1");
}

BOOST_AUTO_TEST_CASE(a_breakpoint_needs_a_file_and_moves_to_code) {
  DebugSession session("\nfunction update()\n\n -- nothing\n x = 1\nend");
  BOOST_TEST(session->add_breakpoint("main.lua", 3).line == 5);
  BOOST_TEST(contains(error_of([&] { session->add_breakpoint("mian.lua", 1); }), "did you mean 'main.lua'"));
  BOOST_TEST(contains(error_of([&] { session->add_breakpoint("main.lua", 7); }), "no code"));
  BOOST_TEST(contains(error_of([&] { session->add_breakpoint("main.lua", 5, "x =="); }), "the condition"));
}

BOOST_AUTO_TEST_CASE(what_never_ends_can_be_interrupted) {
  DebugSession session("n = 0 function update(tick)\n while tick == 2 do pcall(type, n) end\nend");
  const auto interrupting = [&](const std::function<void()>& work) {
    std::atomic<bool> is_done = false;
    const auto user = std::async(std::launch::async, [&] {
      for (; !is_done; std::this_thread::sleep_for(std::chrono::milliseconds(50))) session->interrupt();
    });
    std::string error = error_of(work);
    is_done = true;
    return error;
  };
  session->step(1);
  BOOST_TEST(contains(
      interrupting([&] {
        session.print("(function() n = 5 while true do pcall(function() while true do end end) end end)()");
      }),
      "interrupted"));
  BOOST_TEST(session.print("n") == "0");
  while (session->stop().line != 2) interrupting([&] { session->step(1); });
  BOOST_TEST(session.print("tick") == "2");
}

BOOST_AUTO_TEST_CASE(an_engine_is_debugged_by_its_driver) {
  DebugSession session(
      Files{
          {"main.lua",
           "local gold = 9\nlocal task = coroutine.wrap(function() for i = 1, 9 do\n gold = gold - i\n "
           "coroutine.yield()\nend end)\nfunction update(tick)\n task() print(gold) assert(gold > 0)\nend"}},
      {.driver = plain_driver()});
  session->step(3);
  BOOST_TEST(place_of(session->why("gold")) == "3 main.lua:3 gold: 6 -> 3");
  BOOST_TEST(session.print("i") == "3");
  BOOST_TEST(place_of(session->prev()) == "3 main.lua:2");
  BOOST_TEST(contains(place_of(session->resume()), "4 main.lua:7 main.lua:7: assertion failed"));
  BOOST_TEST(session.printed == "8|6|3|-1|");
}

BOOST_AUTO_TEST_CASE(a_stop_is_the_same_in_the_first_play_of_an_event_as_in_later_ones) {
  DebugSession session(Files{{"main.lua", "function hit()\n  x = 1\n  x = 2\nend"}},
                       {.input = moonstate::Recording::parse(R"({"tick": 1, "event": "hit"})", "input")});
  session->add_breakpoint("main.lua", 3);
  BOOST_TEST(place_of(session->resume()) == "1 main.lua:3");
  BOOST_TEST(session.print("x") == "1");
  BOOST_TEST(session->prev().line == 2);
}

BOOST_AUTO_TEST_CASE(an_error_in_a_wrapped_coroutine_stops_at_its_own_line) {
  DebugSession session(R"(local function fail(q)
  error("no")
end
function update(tick)
  pcall(coroutine.wrap(fail), 0)
  coroutine.wrap(fail)(tick)
end)");
  for (const char* tick : {"1", "2"}) {
    BOOST_TEST(session->resume().line == 2);
    BOOST_TEST(session.print("q") == tick);
    BOOST_TEST(session.print("tick", 1) == tick);
  }
}

BOOST_AUTO_TEST_SUITE_END()
