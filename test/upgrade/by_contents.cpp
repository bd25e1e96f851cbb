#include "evidence.hpp"

using namespace support;

BOOST_AUTO_TEST_SUITE(upgrade_tests)

BOOST_AUTO_TEST_CASE(an_item_is_found_by_contents_that_were_its_own) {
  const std::string before = R"([{"dmg": 1}, {"dmg": 2}, {"dmg": 2}])";
  BOOST_TEST(verdict_of(item_by_contents, before, 0, R"([{"dmg": 9}, {"dmg": 1}])") == "1");
  BOOST_TEST(verdict_of(item_by_contents, before, 0, R"([{"dmg": 1}, {"dmg": 1}])") == "no answer");
  BOOST_TEST(verdict_of(item_by_contents, before, 1, R"([{"dmg": 2}])") == "no answer");
}

BOOST_AUTO_TEST_CASE(an_item_is_found_by_its_old_scalar_fields) {
  const std::string before = R"([{"dmg": 1, "at": [1]}, {"dmg": 2}])";
  BOOST_TEST(verdict_of(item_by_scalar_fields, before, 0,
                        R"([{"dmg": 2}, {"dmg": 1, "at": [5], "rare": true}])") == "1");
  BOOST_TEST(verdict_of(item_by_scalar_fields, before, 0, R"([{"dmg": 3, "at": [1]}])") == "no answer");
}

BOOST_AUTO_TEST_SUITE_END()
