#include "support/play.hpp"

using namespace moonstate;
using namespace support;

namespace {

Snapshot waiting_with(const std::string& locals) {
  return Play("function enter() local " + locals + " game.wait() end").game.snapshot();
}

const std::string frame_path = "main.<tasks>[1].thread.<frames>[1]";

}  // namespace

BOOST_AUTO_TEST_SUITE(diff_tests)

BOOST_AUTO_TEST_CASE(a_local_goes_by_its_name_and_by_its_register) {
  const Snapshot before = waiting_with("gold, hp = 1, 2");
  std::ostringstream shown;
  show(shown, before, "");
  BOOST_TEST(contains(shown.str(), "registers.<local hp> = 2"));
  BOOST_TEST(scalar_at(before, frame_path + ".registers.<local hp>") == 2);
  BOOST_TEST(scalar_at(before, frame_path + ".registers[2]") == 2);
  const Snapshot after = waiting_with("gold, hp = 1, 3");
  BOOST_TEST(render(diff(before, after)) == frame_path + ".registers.<local hp>: 2 -> 3\n");
  for (const char* pattern : {"**.<local hp>", "**.registers[2]"})
    BOOST_TEST(diff(before, after, {.ignore = {pattern}}).empty());
  BOOST_TEST(render(diff(before, waiting_with("new, gold, hp = 0, 1, 2"), {.ignore = {"**.at"}})) ==
             frame_path + ".registers.<local new>: added 0\n");
}

BOOST_AUTO_TEST_CASE(a_comparison_goes_by_registers) {
  auto old = nlohmann::json::parse(waiting_with("hp = 2").to_text());
  old.erase("outline");
  BOOST_TEST(render(diff(Snapshot::from_bytes(old.dump()), waiting_with("hp = 3"))) ==
             frame_path + ".registers[1]: 2 -> 3\n");
}

BOOST_AUTO_TEST_SUITE_END()
