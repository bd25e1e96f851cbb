#include "evidence.hpp"

using namespace support;

BOOST_AUTO_TEST_SUITE(upgrade_tests)

BOOST_AUTO_TEST_CASE(a_name_decides_only_where_it_was_and_is_unique) {
  BOOST_TEST(verdict_of(function_by_sole_name, {{"f", 1}}, 0, {{"g", 1}, {"f", 2}}) == 1);
  BOOST_TEST(verdict_of(function_by_sole_name, {{"f", 1}}, 0, {{"f", 2}, {"f", 3}}) == -1);
  BOOST_TEST(verdict_of(function_by_sole_name, {{"f", 1}, {"f", 2}}, 0, {{"f", 2}}) == -1);
}

BOOST_AUTO_TEST_CASE(a_namesake_that_boot_made_is_told_by_its_path) {
  FakeState state(R"("globals": {})", {{"f", 1}, {"f", 2}, {"g", 3}});
  const FunctionCode* second = state.namesakes("f").all[1];
  BOOST_TEST(function_by_boot_path(state.namesakes("f"), {"main.lua:f", "", 1, second}) == second);
  BOOST_TEST(function_by_boot_path(state.namesakes("f"),
                                   {"main.lua:f", "", 1, state.namesakes("g").all[0]}) == nullptr);
}

BOOST_AUTO_TEST_SUITE_END()
