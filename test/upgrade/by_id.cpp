#include "evidence.hpp"

using namespace support;

BOOST_AUTO_TEST_SUITE(upgrade_tests)

BOOST_AUTO_TEST_CASE(an_item_with_an_id_is_that_one_or_none) {
  const std::string before = R"([{"id": "axe"}, {"name": 7}, {"dmg": 1}])";
  BOOST_TEST(verdict_of(item_by_id, before, 0, R"([{"id": "bow"}, {"id": "axe", "dmg": 9}])") == "1");
  BOOST_TEST(verdict_of(item_by_id, before, 1, R"([{"name": 7}])") == "0");
  BOOST_TEST(verdict_of(item_by_id, before, 0, R"([{"id": "bow"}])") == "gone");
  BOOST_TEST(verdict_of(item_by_id, before, 0, R"([{"id": "axe"}, {"id": "axe"}])") == "ambiguous");
  BOOST_TEST(verdict_of(item_by_id, before, 2, before) == "no answer");
}

BOOST_AUTO_TEST_SUITE_END()
