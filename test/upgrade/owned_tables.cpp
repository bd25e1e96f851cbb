#include "upgrade/identity/owned_tables.hpp"

#include "support/fake_state.hpp"

using namespace support;

BOOST_AUTO_TEST_SUITE(upgrade_tests)

BOOST_AUTO_TEST_CASE(the_tables_in_a_list_pair_by_id_or_else_by_an_unchanged_place) {
  const auto slots_for = [](const std::string& boot, const std::string& saved) {
    FakeState state(R"("globals": )" + boot);
    const Graph document = graph_of(R"("value": )" + saved);
    OwnedTables owned(document, state.boot());
    std::string slots;
    for (const auto& pair :
         owned.children(document.get(document.root, "value").node(), state.at("(globals)")))
      slots += std::to_string(pair.slot);
    return slots;
  };
  BOOST_TEST(slots_for(R"([{"id": 1}, {"id": 2}])", R"([{"id": 3}, {"id": 2}, {"id": 1}])") == "21");
  BOOST_TEST(slots_for(R"([{"x": 1}, {"x": 2}])", R"([{"x": 5}, {"y": 6}])") == "0");
  BOOST_TEST(slots_for(R"([{"x": 1}, {"x": 2}])", R"([{"x": 1}])") == "");
}

BOOST_AUTO_TEST_SUITE_END()
