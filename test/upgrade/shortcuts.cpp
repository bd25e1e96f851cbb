#include "upgrade/identity/shortcuts.hpp"

#include "support/fake_state.hpp"

using namespace support;

BOOST_AUTO_TEST_SUITE(upgrade_tests)

BOOST_AUTO_TEST_CASE(a_name_through_a_shortcut_stays_with_its_record) {
  const auto module = [](int best) {
    return fmt::format(
        R"("m": {{"best": {{"$ref": {}}}, "easy": {{"$id": 1, "lives": 9}}, "hard": {{"$id": 2, "lives": 1}}}})",
        best);
  };
  const FakeState old(module(1));
  const FakeState patched(module(2));
  Graph document;
  NameWriter writer(old.boot());
  const Datum name = writer.write(document, old.at("m", {"easy"}));
  const Datum aliases = write_aliases(document, writer);
  NameReader reader(document, patched.boot());
  BOOST_TEST(reader.find(name).node == patched.at("m", {"hard"}));
  read_aliases(aliases, reader, false);
  BOOST_TEST(reader.find(name).node == patched.at("m", {"easy"}));
}

BOOST_AUTO_TEST_SUITE_END()
