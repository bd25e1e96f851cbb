#include <moonstate/detail/lua.hpp>
#include <moonstate/tools.hpp>

#include "support/plain_driver.hpp"
#include "support/play.hpp"
#include "support/scratch.hpp"

using namespace moonstate;
using namespace support;

namespace {

VerifyOptions five_ticks() {
  return {.ticks = 5,
          .input = Recording::parse(R"({"tick": 2, "event": "earn", "args": [7]})"),
          .driver = plain_driver()};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(tools_tests)

BOOST_AUTO_TEST_CASE(verify_plays_an_engine_by_its_driver) {
  const std::string game =
      "gold = 0 function earn(n) gold = gold + n + math.random(9) end function update() print(gold) ";
  BOOST_TEST(
      !verify(source_of({{"main.lua", game + "if gold > 0 then game.save('auto') end end"}}), five_ticks()));
  const auto found = verify(source_of({{"main.lua", game + "print(os.time()) end"}}), five_ticks());
  BOOST_TEST(found.value().tick == 1);
}

BOOST_AUTO_TEST_CASE(verify_patch_plays_an_engine_by_its_driver) {
  const Source old = source_of(
      {{"main.lua", "local function pay() end function earn() due = pay end function update() end"}});
  BOOST_TEST(verify_patch(old, old, five_ticks()).findings.empty());
  const PatchReport report =
      verify_patch(old, source_of({{"main.lua", "function earn() end function update() end"}}), five_ticks());
  BOOST_TEST_REQUIRE(report.findings.size() == 1U);
  BOOST_TEST(report.findings[0].tick == 2);
}

BOOST_AUTO_TEST_CASE(an_engine_is_recorded_replayed_rolled_back_and_has_golden_runs) {
  const auto game = [](const char* wage) {
    return source_of(
        {{"main.lua",
          std::string("gold = 0 function earn(n) gold, at = gold + n * ") + wage +
              ", os.clock() game.save('auto') end function update() luck = math.random(99) end"}});
  };
  const Scratch folder;
  const Driver driver = plain_driver();
  const std::unique_ptr<lua_State, void (*)(lua_State*)> state(driver.make_state(), lua_close);
  Saver saver(state.get(), game("1"), {.saves = folder / "saves"});
  driver.boot(state.get(), saver, game("1"));
  saver.end_boot();
  Recorder recorder(saver, driver);
  for (int tick = 1; tick <= 4; ++tick) {
    recorder.post("earn", {tick});
    recorder.tick();
    saver.serve();
  }
  const VerifyOptions session{
      .ticks = 4, .input = Recording::parse(recorder.recording().to_text()), .driver = driver};
  BOOST_TEST(render(replay(game("1"), session), 4) == "ok: the game plays the same for 4 ticks\n");
  BOOST_TEST(replay(game("2"), session).has_value());
  BOOST_TEST(!verify_rollback(game("1"), session, 2));
  golden_run(game("1"), session, folder / "golden.sav", true);
  BOOST_TEST(golden_run(game("1"), session, folder / "golden.sav").empty());
  BOOST_TEST(golden_run(game("2"), session, folder / "golden.sav").at(0).path == "<tick 1>.main.gold");
}

BOOST_AUTO_TEST_SUITE_END()
