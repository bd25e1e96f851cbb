#include "evidence.hpp"

using namespace support;

BOOST_AUTO_TEST_SUITE(upgrade_tests)

BOOST_AUTO_TEST_CASE(a_namesake_is_found_by_its_fingerprint) {
  BOOST_TEST(verdict_of(function_by_fingerprint, {{"f", 1}, {"f", 2}}, 0, {{"f", 3}, {"f", 2}, {"f", 1}}) ==
             2);
  BOOST_TEST(verdict_of(function_by_fingerprint, {{"f", 1}, {"f", 1}}, 1, {{"f", 1}, {"f", 1}}) == 1);
  BOOST_TEST(verdict_of(function_by_fingerprint, {{"f", 1}, {"f", 1}}, 1, {{"f", 1}, {"f", 2}}) == -1);
}

BOOST_AUTO_TEST_CASE(a_namesake_whose_strings_changed_is_found_by_its_shape) {
  BOOST_TEST(verdict_of(function_by_shape, {{"f", 1, 10}, {"f", 2, 20}}, 0, {{"f", 2, 20}, {"f", 3, 10}}) ==
             1);
  BOOST_TEST(verdict_of(function_by_shape, {{"f", 1, 10}, {"f", 2, 20}}, 0, {{"f", 4, 10}, {"f", 3, 10}}) ==
             -1);
}

BOOST_AUTO_TEST_SUITE_END()
