#include "upgrade/name/name.hpp"

#include "graph/path.hpp"
#include "support/fake_state.hpp"

using namespace support;

BOOST_AUTO_TEST_SUITE(merge_tests)

BOOST_AUTO_TEST_CASE(boots_objects_become_names_and_changes) {
  const FakeState state(R"("m": {"sword": {"dmg": 5, "wear": 0, "new": true}}, "globals": {})");
  // The capture of play: the same objects, of which the globals now hold the sword, and a bag.
  Graph graph = state.boot().graph();
  Origins origins = state.boot().origins();
  const Datum sword = Datum::of_node(state.at("m", {"sword"}));
  graph.define(sword.node(), {},
               std::vector<Field>{{graph.intern("dmg"), Datum::of_integer(5)},
                                  {graph.intern("wear"), Datum::of_integer(2)}});
  const Datum bag = graph.add_list(std::array{sword});
  origins.objects.push_back({99, Raw::table});
  origins.stamps.push_back(Stamp::first_of_play + 99);
  graph.define(state.at("(globals)"), {}, std::vector<Field>{{graph.intern("bag"), bag}});

  std::uint32_t last_rank = 0;
  const Difference difference = name_boot_objects(graph, origins, state.boot(), last_rank, true);
  BOOST_TEST(spell_name(graph, graph.get(sword, Tag::boot)) == "m.sword");
  BOOST_TEST((graph.get(sword, "dmg").is_nil() && graph.get(sword, "wear").integer() == 2));
  BOOST_TEST(describe(graph, graph.get(sword, Tag::cleared)) == R"({"new"})");
  BOOST_TEST((graph.get(difference.changes, "m.sword") == sword));
  BOOST_TEST((graph.get(bag, Tag::boot).is_nil() && graph.birth(bag.node()).rank == last_rank));
}

BOOST_AUTO_TEST_SUITE_END()
