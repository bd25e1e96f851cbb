#include "graph/path.hpp"
#include "support/checks.hpp"

using namespace moonstate::detail;

BOOST_AUTO_TEST_SUITE(graph_tests)

BOOST_AUTO_TEST_CASE(keys_sort_the_same_whatever_order_they_came_in) {
  Graph graph;
  std::vector<Field> fields = {{Datum::of_boolean(true), {}},
                               {graph.intern("b"), {}},
                               {Datum::of_number(1.5), {}},
                               {graph.intern("a"), {}},
                               {Datum::of_integer(-2), {}}};
  const NodeId first = graph.add_node();
  const NodeId second = graph.add_node();
  graph.define(first, {}, fields);
  std::ranges::reverse(fields);
  graph.define(second, {}, fields);
  for (const NodeId id : {first, second}) {
    std::string steps;
    for (std::size_t slot = 0; slot < fields.size(); ++slot) steps += step_to(graph, id, slot);
    BOOST_TEST(steps == "[-2][1.5].a.b[true]");
  }
}

BOOST_AUTO_TEST_CASE(a_typed_path_is_spelt_as_it_is_shown) {
  BOOST_TEST(join_path(parse_path(R"(town['hp']["two words"][3].<metatable>)")) ==
             R"(town.hp["two words"][3].<metatable>)");
  BOOST_TEST(support::contains(support::error_of([] { parse_path("town[1"); }), "lacks a ']'"));
}

BOOST_AUTO_TEST_CASE(text_never_becomes_a_control_sequence) {
  BOOST_TEST(spell_string("\x1b[2J\xff").find_first_of("\x1b\xff") == std::string::npos);
}

BOOST_AUTO_TEST_SUITE_END()
