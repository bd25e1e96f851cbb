// The values that docs/architecture.md shows.
#include "game/runner.hpp"
#include "game/saved_state.hpp"
#include "support/patch.hpp"
#include "upgrade/identity/name_writer.hpp"

using namespace moonstate;
using namespace moonstate::detail;
using namespace support;

BOOST_AUTO_TEST_SUITE(merge_tests)

BOOST_AUTO_TEST_CASE(the_manuals_save_has_the_plan_that_it_shows) {
  const Files files = {
      {"lib/items.lua", "return { «¦{ id = 'bow' },» { id = 'sword', damage = «5¦7», wear = 0 } }"},
      {"main.lua",
       "local items = require 'lib.items' function enter() weapon = items[1] weapon.wear = 2 bag = { 'rope' "
       "} end"}};
  const Snapshot snapshot = Play(version_of(files, false)).game.snapshot();
  const Graph& document = snapshot.graph();
  const Datum saved = document.items(document.get(document.root, "states").node())[0];
  const Play patched(version_of(files, true));
  Runner& engine = *patched.game.runner();
  const PatchedSave save(document, *engine.program, Migrations(*engine.program, 1));
  SavedState loading(engine, engine.program, save, saved);
  loading.resolve({}, false);
  const NameWriter names(*loading.state->baseline);
  const auto is_planned = [&](Datum node, Plan::Action action, const std::string& partner) {
    const NodeId own = loading.plan.partners[node.node()];
    return loading.plan.actions[node.node()] == action && (own == no_node ? "" : names.label(own)) == partner;
  };
  const Datum globals = document.get(saved, "globals");
  BOOST_TEST(is_planned(globals, Plan::Action::merge_table, "(globals)"));
  BOOST_TEST(is_planned(document.get(globals, "bag"), Plan::Action::make_table, ""));
  BOOST_TEST(is_planned(document.get(globals, "weapon"), Plan::Action::change_table, "lib.items[2]"));
}

BOOST_AUTO_TEST_SUITE_END()
