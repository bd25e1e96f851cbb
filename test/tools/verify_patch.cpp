#include "support/patch.hpp"

using namespace moonstate;
using namespace support;

namespace {

PatchReport verify_versions(const std::string& script, const VerifyOptions& options) {
  const Files files = {{"main.lua", script}};
  return verify_patch(source_of(version_of(files, false)), source_of(version_of(files, true)), options);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(tools_tests)

BOOST_AUTO_TEST_CASE(each_problem_of_a_patch_is_listed_once_with_its_first_tick) {
  const PatchReport report = verify_versions(R"(«local function late() end¦» all = {}
    function update(tick)
      «if tick > 5 then table.insert(all, 1, 0) all[#all + 1] = late end¦if tick > 2 then error('<b>' .. tick) end»
    end)",
                                             {.ticks = 9});
  BOOST_TEST(report.saves == 10);
  BOOST_TEST_REQUIRE(report.findings.size() == 2);
  BOOST_TEST((report.findings[0].tick == 2 && report.findings[0].problem.code == Code::script_error));
  BOOST_TEST((report.findings[1].tick == 6 && report.findings[1].problem.code == Code::function_gone));
  BOOST_TEST(contains(render(report), R"(put "main.lua:late": "main.lua:NEW_NAME" in migrations/2.json)"));
  BOOST_TEST(nlohmann::json::parse(render(report, RenderOptions::Format::json))["problems"][1]["tick"] == 6);
  BOOST_TEST(contains(render(report, RenderOptions::Format::markdown), "<b>3`"));
}

BOOST_AUTO_TEST_CASE(the_patched_game_gets_the_next_ticks_input) {
  const std::string script = "function poke() «¦error('ouch')» end";
  const Recording input = Recording::parse(R"({"tick": 5, "event": "poke"})");
  BOOST_TEST(verify_versions(script, {.ticks = 8, .input = input}).findings.at(0).tick == 4);
  BOOST_TEST(render(verify_versions(script, {.ticks = 8, .every = 3, .input = input})) ==
             "ok: the patched game loaded 4 saves whole, and played on\n");
}

BOOST_AUTO_TEST_CASE(a_game_that_never_saves_proves_nothing) {
  BOOST_TEST(contains(error_of([] { verify_versions("function enter() f = load '' end", {.ticks = 2}); }),
                      "cannot save"));
}

BOOST_AUTO_TEST_SUITE_END()
