// Three patches and a mod for the demo. Each release takes the saves of every tick of every earlier one.
#include "support/demo.hpp"

using namespace moonstate;
using namespace support;

namespace {

/// Tuning, and edits to cutscenes in which tasks wait.
Files first_patch(Files files) {
  edit(files, "game.json", R"("version": 1)", R"("version": 2)");
  edit(files, "lib/stage.lua", "game.wait(2)", "game.wait(READING_TIME)");
  edit(files, "lib/stage.lua", "local stage = {}", "local stage = {}\nREADING_TIME = 2");
  edit(files, "states/shop/smith.lua", "power + 3", "power + 30");
  edit(files, "states/town/story.lua", "    game.wait(2)\n", "    game.wait(1)\n    stage.narrate('...')\n");
  return files;
}

/// A state, a local and a module get other names.
Files second_patch(Files files) {
  edit(files, "game.json", R"("version": 2)", R"("version": 3)");
  edit(files, "lib/stage.lua", "READING_TIME = 2", "READING_TIME = 1");
  move_file(files, "states/shop/smith.lua", "states/forge/smith.lua");
  edit(files, "states/town/story.lua", R"(push("shop"))", R"(push("forge"))");
  edit(files, "states/town/guard.lua", "has_warned", "has_spoken");
  move_file(files, "lib/fighter.lua", "lib/combat/fighter.lua");
  edit(files, "states/town/story.lua", "@lib/fighter", "@lib/combat/fighter");
  files["migrations/3.json"] = R"({"renamed": {"states/shop": "states/forge",
    "states/town/guard.lua:has_warned": "states/town/guard.lua:has_spoken"}})";
  return files;
}

/// Data changes its meaning.
Files third_patch(Files files) {
  edit(files, "game.json", R"("version": 3)", R"("version": 4)");
  edit(files, "states/town/story.lua", "shared.gold = 12", "shared.pence = 1200");
  edit(files, "states/forge/smith.lua", "shared.gold", "shared.pence");
  edit(files, "states/forge/smith.lua", "price = 10", "price = 1000");
  files["migrations/4.lua"] = R"(local shared = require("@moonstate/game").shared
    return function() shared.pence, shared.gold = shared.gold * 100, nil end)";
  return files;
}

Files with_dog(Files files) {
  files["states/town/dog.lua"] = R"(local game = require "@moonstate/game"
    function enter() dog = { barks = 0 } end
    function loaded(patch) if patch and patch.added["states/town/dog.lua"] then enter() end end
    game.spawn(function() while true do game.wait() dog.barks = dog.barks + 1 end end))";
  return files;
}

/// With a save before each tick.
std::string play_to_the_end(Play& play, std::vector<std::string>* saves = nullptr) {
  const Recording input = Recording::parse(read_file(in_project("examples/demo/input.jsonl")));
  std::string printed = play.ticks(0);
  while (!play.game.has_ended() && play.game.current_tick() < 100) {
    if (saves != nullptr) saves->push_back(play.bytes());
    input.feed(play.game);
    printed += play.ticks(1);
  }
  BOOST_TEST(play.game.has_ended());
  return printed;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(acceptance_tests)

BOOST_AUTO_TEST_CASE(each_release_of_the_demo_takes_the_saves_of_all_before_it) {
  std::vector<Files> releases = {demo_files()};
  for (const auto patch : {first_patch, second_patch, third_patch, with_dog})
    releases.push_back(patch(releases.back()));
  std::vector<std::string> saves;
  for (std::size_t release = 0; release < releases.size(); ++release) {
    const Source source = Source::memory(releases[release]);
    for (std::size_t save = 0; save < saves.size(); ++save) {
      BOOST_TEST_CONTEXT("release " << release << ", save " << save) {
        Play play(source);
        BOOST_TEST_REQUIRE(
            error_of([&] { play.game.restore(Snapshot::from_bytes(saves[save]), {.strict = true}); }) == "");
        const State town = play.game.state(0);
        BOOST_TEST(town.get("READING_TIME").as<int>() == (release == 1 ? 2 : 1));
        BOOST_TEST(town.get("dog").is_nil() == (release != 4));
        const nlohmann::json shared =
            nlohmann::json::parse(play.game.snapshot().to_text())["states"].back()["shared"];
        BOOST_TEST(shared.at(release < 3 ? "gold" : "pence").get<int>() % (release < 3 ? 10 : 1000) ==
                   (release < 3 ? 2 : 200));
        BOOST_TEST(!contains(play_to_the_end(play), "I have said my piece"));
      }
    }
    Play straight(source);
    BOOST_TEST(contains(play_to_the_end(straight, &saves), "The end."));
  }
  BOOST_TEST(saves.size() > 80);
}

BOOST_AUTO_TEST_SUITE_END()
