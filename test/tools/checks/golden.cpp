#include <fmt/format.h>

#include <moonstate/files.hpp>
#include <moonstate/tools.hpp>

#include "support/checks.hpp"
#include "support/play.hpp"
#include "support/scratch.hpp"

using namespace moonstate;
using namespace support;

namespace {

struct GoldenFile : Scratch {
  std::string run(const std::string& script, const DiffOptions& options = {}, bool updates = false) const {
    return render(golden_run(source_of({{"main.lua", script}}), {.ticks = 4, .diff = options},
                             *this / "golden.json", updates));
  }
  nlohmann::json json() const { return nlohmann::json::parse(read_file(*this / "golden.json")); }
};

/// It changes `what` at tick 2, and is as ever at tick 3.
std::string blow(const std::string& what) {
  return fmt::format(
      "function update(tick) hp, x, all = 9, 0.5, {{}} for i = 1, 99 do all[i] = 0 end if tick == 2 then {} "
      "end end",
      what);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(tools_tests)

BOOST_AUTO_TEST_CASE(a_golden_run_that_goes_wrong_and_recovers_fails) {
  const GoldenFile golden;
  golden.run(blow("hp = 6 print('ouch', {})"), {}, true);
  BOOST_TEST(golden.run("-- edited\n" + blow("hp = 6 print('ouch', {})")) == "");
  BOOST_TEST(golden.run(blow("hp = -291 print('ouch', {})")) == "<tick 2>.main.hp: 6 -> -291\n");
  BOOST_TEST(golden.run(blow("print('ouch', {})")) == "<tick 2>.main.hp: 6 -> 9\n");
  BOOST_TEST(contains(golden.run(blow("hp = 6")), "<tick 2>.<printed>[1]: removed \"ouch"));
  BOOST_TEST(contains(golden.run(blow("hp = 6 print('ouch', {}) for i = 1, 99 do all[i] = 1 end")),
                      "<tick 2>.main.all"));
}

BOOST_AUTO_TEST_CASE(ignore_and_tolerance_hold_for_the_trail) {
  const GoldenFile golden;
  golden.run(blow("x = 1.5 for i = 1, 99 do all[i] = i end"), {}, true);
  BOOST_TEST(golden.run(blow("hp, x = 1, 1.6 for i = 1, 99 do all[i] = -i end"),
                        {{"main.hp", "main.all[*]"}, 0.2}) == "");
  BOOST_TEST(golden.run(blow("hp, x = 1, 1.9"), {{"main.hp", "main.all"}, 0.2}) ==
             "<tick 2>.main.x: 1.5 -> 1.9\n");
}

BOOST_AUTO_TEST_CASE(an_update_leaves_what_is_ignored_or_tolerated) {
  const GoldenFile golden;
  const DiffOptions options{{"**.noise", "random"}, 0.2};
  golden.run("function enter() hero = {hp = 1, noise = 1, x = 0.5} end", options, true);
  const nlohmann::json random = golden.json()["random"];
  const std::string edited = "function enter() math.random() hero = {hp = 2, noise = 2, x = 0.6} end";
  golden.run(edited, options, true);
  BOOST_TEST(golden.json()["states"][0]["globals"]["hero"].dump() == R"({"hp":2,"noise":1,"x":0.5})");
  BOOST_TEST(golden.json()["random"] == random);
  BOOST_TEST(golden.run(edited, options) == "");
}

BOOST_AUTO_TEST_CASE(a_golden_file_is_a_save_with_or_without_its_trail) {
  const GoldenFile golden;
  golden.run(blow("hp = 1"), {}, true);
  Play(blow("")).game.restore(Snapshot::read(golden / "golden.json"));
  nlohmann::json file = golden.json();
  file["trail"]["every"] = "often";
  golden.write("golden.json", file.dump());
  BOOST_TEST(contains(error_of([&] { golden.run(blow("")); }), "golden.json: its `trail` is garbled"));
  Play plain(blow("hp = 1"));
  plain.ticks(4);
  plain.game.snapshot().write(golden / "golden.json");
  BOOST_TEST(golden.run(blow("hp = 2")) == "");
}

BOOST_AUTO_TEST_CASE(a_tolerance_hides_no_large_error_among_many_floats) {
  const GoldenFile golden;
  const auto waves = [](const std::string& then) {
    return "all = {} function update(tick) for i = 1, 99 do all[i] = i / 7 + tick end if tick == 2 then " +
           then + " end end";
  };
  const DiffOptions options{{}, 0.001};
  golden.run(waves(""), options, true);
  BOOST_TEST(golden.run(waves("for i = 1, 99 do all[i] = all[i] + 0.0009 end"), options) == "");
  for (const char* error : {"all[3] = 999.0", "all[50] = all[50] + 0.1"})
    BOOST_TEST(contains(golden.run(waves(error), options), "<tick 2>.main.all"));
}

BOOST_AUTO_TEST_SUITE_END()
