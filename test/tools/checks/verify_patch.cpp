#include <fmt/format.h>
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
      if tick == 1 then code = «2¦'two'» end
      «if tick > 5 then table.insert(all, 1, 0) all[#all + 1] = late end¦if tick > 2 and code ~= 'two' then error('<b>' .. tick) end» end)",
                                             {.ticks = 9});
  BOOST_TEST(report.saves == 10);
  BOOST_TEST_REQUIRE(report.findings.size() == 2);
  BOOST_TEST((report.findings[0].tick == 1 && report.findings[0].seen_at == 3 &&
              report.findings[0].problem.code == Code::script_error));
  BOOST_TEST((report.findings[1].tick == 6 && report.findings[1].problem.code == Code::function_gone));
  BOOST_TEST(contains(render(report), R"(put "main.lua:late": "main.lua:NEW_NAME" in migrations/2.json)"));
  BOOST_TEST(nlohmann::json::parse(render(report, RenderOptions::Format::json))["problems"][1]["tick"] == 6);
  BOOST_TEST(contains(render(report, RenderOptions::Format::markdown), "<b>3`"));
}

BOOST_AUTO_TEST_CASE(a_save_plays_on_with_the_input_for_as_long_as_it_is_told) {
  const std::string script = "function enter() size = «1¦'one'» end function poke() «¦size:upper()» end";
  const Recording input = Recording::parse(R"({"tick": 7, "event": "poke"})");
  BOOST_TEST(verify_versions(script, {.ticks = 8, .input = input}).findings.at(0).tick == 0);
  BOOST_TEST(verify_versions(script, {.ticks = 8, .input = input, .play_for = 2}).findings.at(0).tick == 5);
  BOOST_TEST(render(verify_versions(script, {.ticks = 8, .every = 4, .input = input, .play_for = 2})) ==
             "ok: the patched game loaded 3 saves whole, and played on\n");
}

BOOST_AUTO_TEST_CASE(what_both_games_agree_on_is_expected_of_the_loaded_one) {
  const std::string kinds =
      "local function name_of(kind) return kind == «1¦2» and 'sword' or 'axe' end function enter() item = "
      "«1¦2» end ";
  BOOST_TEST(verify_versions(kinds + "function update() print(name_of(item)) end", {.ticks = 3})
                 .findings.at(0)
                 .problem.message == R"(both games print "sword", and the loaded one "axe")");
  const std::string silent = kinds + "function update() held = name_of(item) end";
  BOOST_TEST(verify_versions(silent, {.ticks = 3}).findings.at(0).problem.path == "main.held");
  BOOST_TEST(verify_versions(silent, {.ticks = 3, .diff = {{"main.held"}}}).findings.empty());
  // Also where the patch draws other numbers.
  BOOST_TEST(verify_versions(
                 kinds + "function update() «¦math.random()» luck = math.random(3) held = name_of(item) end",
                 {.ticks = 9})
                 .findings.size() == 1U);
}

BOOST_AUTO_TEST_CASE(what_harms_no_save_is_a_note) {
  const PatchReport report = verify_versions(
      "gold = «0¦50» function update(tick) gold = gold + 1 «¦assert(tick ~= 2)» end", {.ticks = 3});
  BOOST_TEST(report.findings.empty());
  BOOST_TEST_REQUIRE(report.notes.size() == 2U);
  BOOST_TEST((report.notes[0].problem.code == Code::not_arrived &&
              report.notes[1].problem.code == Code::script_error));
}

BOOST_AUTO_TEST_CASE(a_carried_save_finds_the_slots_that_the_old_game_made) {
  const Recording input =
      Recording::parse("{\"tick\": 1, \"event\": \"keep\"}\n{\"tick\": 4, \"event\": \"back\"}");
  const PatchReport report = verify_versions(
      "«¦-- patched\n» function keep() game.save('q') end function back() game.load('q') end function "
      "update(tick) print(tick) end",
      {.ticks = 7, .input = input});
  BOOST_TEST(render(report) == "ok: the patched game loaded 8 saves whole, and played on\n");
}

BOOST_AUTO_TEST_CASE(saves_that_come_to_one_state_are_played_on_once) {
  int ticks = 0;
  const auto counting = [&](bool) {
    Options options;
    options.bindings.function("count", [&] { ++ticks; });
    return options;
  };
  const auto game = [](const char* gold) {
    return source_of(
        {{"main.lua", fmt::format("function enter() gold = {} end function update() count() end", gold)}});
  };
  verify_patch(game("1"), game("2"), {.ticks = 50}, counting);
  BOOST_TEST(ticks <= 3 * 51);
}

BOOST_AUTO_TEST_CASE(a_game_that_never_saves_proves_nothing) {
  BOOST_TEST(contains(error_of([] { verify_versions("function enter() f = load '' end", {.ticks = 2}); }),
                      "cannot save"));
}

BOOST_AUTO_TEST_SUITE_END()
