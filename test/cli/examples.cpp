#include <boost/test/unit_test.hpp>

#include "cli/shell.hpp"

using namespace support;

BOOST_FIXTURE_TEST_SUITE(cli_tests, Shell)

BOOST_AUTO_TEST_CASE(the_engine_with_its_own_state_keeps_the_promise_across_processes_and_a_patch) {
  constexpr int ticks = 16;
  const std::string play = "moonstate_own_state examples/own_state/data";
  output_of(
      "cp -r examples/own_state/data patched; sed -i 's/ for %d?/, %d coins?/; s/^    wait(1)/    local _ = "
      "0 wait(1)/' patched/main.lua");
  const std::string straight = output_of(fmt::format("{} {} straight.json", play, ticks));
  const std::string patched = output_of(fmt::format("moonstate_own_state patched {}", ticks));
  BOOST_TEST(contains(patched, "coins?"));
  for (int k = 0; k <= ticks; ++k) {
    const std::string start = output_of(fmt::format("{} {} k.sav", play, k));
    BOOST_TEST(
        start + output_of(fmt::format("{} {} end.json k.sav; cmp end.json straight.json", play, ticks - k)) ==
        straight);
    BOOST_TEST(
        output_of(fmt::format("moonstate_own_state patched {}; moonstate_own_state patched {} end.json k.sav",
                              k, ticks - k)) == patched);
  }
}

BOOST_AUTO_TEST_CASE(a_savers_save_of_format_2_loads_for_good) {
  output_of(
      "cd fixtures/format-2/saver; moonstate_own_state data 12 end.sav tick-4.sav | cmp - after-tick-4.txt");
}

BOOST_AUTO_TEST_CASE(the_saves_of_format_3_load_in_a_saver_for_good) {
  output_of(
      "cd fixtures/format-2/saver; moonstate_own_state data 12 end.sav ../../format-3/saver.sav | cmp - "
      "after-tick-4.txt");
  BOOST_TEST(output_of("cd fixtures/format-3/c-saver; moonstate_c_saver . saves continue | grep ring") ==
             "ring 3 at volume 9\nring 4 at volume 9\n");
}

BOOST_AUTO_TEST_CASE(an_engine_has_the_command_with_its_bindings) {
  write("fall/main.lua", "speed = 0 function update(_, dt) speed = speed + gravity() * dt print(speed) end");
  BOOST_TEST(output_of("moonstate_own_command run fall --ticks 2 --dt 2 --save a.sav") == "19.0\n38.0\n");
  output_of(
      "moonstate_own_command verify fall --ticks 2 --dt 0.5; moonstate_own_command check a.sav --game fall");
  BOOST_TEST(contains(output_of("echo 'print gravity()' | moonstate_own_command debug fall"), "9.5"));
  output_of("moonstate_own_command types fall; grep gravity fall/.moonstate/types/host.lua");
}

BOOST_AUTO_TEST_SUITE_END()
