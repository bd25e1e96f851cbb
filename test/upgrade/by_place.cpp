#include "evidence.hpp"

using namespace support;

BOOST_AUTO_TEST_SUITE(upgrade_tests)

BOOST_AUTO_TEST_CASE(an_item_keeps_its_place_among_unchanged_neighbours) {
  const std::string before = R"([{"dmg": 1}, {"dmg": 2}])";
  BOOST_TEST(verdict_of(item_by_unchanged_neighbours, before, 1, R"([{"dmg": 1}, {"dmg": 20}])") == "1");
  BOOST_TEST(verdict_of(item_by_unchanged_neighbours, before, 1, R"([{"dmg": 3}, {"dmg": 2}])") ==
             "no answer");
  BOOST_TEST(verdict_of(item_by_unchanged_neighbours, before, 1, R"([{"dmg": 1}])") == "no answer");
}

BOOST_AUTO_TEST_CASE(twins_keep_their_places_when_all_gain_a_field) {
  const std::string before = R"([{"dmg": 0}, {"dmg": 0}])";
  BOOST_TEST(verdict_of(item_by_unchanged_list, before, 1,
                        R"([{"dmg": 0, "wet": 1}, {"dmg": 0, "wet": 2}])") == "1");
  BOOST_TEST(verdict_of(item_by_unchanged_list, before, 1, R"([{"dmg": 0}, {"dmg": 0}, {"dmg": 0}])") ==
             "no answer");
}

BOOST_AUTO_TEST_SUITE_END()
