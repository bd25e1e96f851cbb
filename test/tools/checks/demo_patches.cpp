// Patches of the demo that harm an old save, and patches that do not. The labels are model-labelled.
#include <moonstate/tools.hpp>

#include "support/demo.hpp"

using namespace moonstate;
using namespace support;

namespace {

struct DemoPatch {
  struct Edit {
    const char* file;
    /// Null for a whole new file; with a null `now`, for one that goes.
    const char* old;
    const char* now;
  };
  const char* name;
  std::vector<Edit> edits;
};

constexpr const char* story_file = "states/town/story.lua";
constexpr const char* guard_file = "states/town/guard.lua";
constexpr const char* cat_file = "states/town/cat.lua";
constexpr const char* smith_file = "states/shop/smith.lua";
constexpr const char* fight_file = "states/battle/fight.lua";
constexpr const char* fighter_file = "lib/fighter.lua";
constexpr const char* stage_file = "lib/stage.lua";
constexpr DemoPatch::Edit next_version = {"game.json", R"("version": 1)", R"("version": 2)"};

const std::vector<DemoPatch> harmful_patches = {
    {"a state goes",
     {{smith_file, nullptr, nullptr}, {story_file, R"(game.push("shop"))", "stage.narrate('Closed.')"}}},
    {"the game is renamed", {{"game.json", "Moonwell", "Sunwell"}}},
    {"the version falls", {{"game.json", R"("version": 1)", R"("version": 0)"}}},
    {"gold has another unit",
     {{story_file, "gold = 12", "gold = 120"}, {smith_file, "price = 10", "price = 100"}}},
    {"gold has another name and unit",
     {{story_file, "gold = 12", "pence = 12 * 100"},
      {smith_file, "shared.gold", "shared.pence"},
      {smith_file, "price = 10", "price = 1000"}}},
    {"gold becomes a table",
     {{story_file, "gold = 12", "gold = { coins = 12 }"}, {smith_file, "shared.gold", "shared.gold.coins"}}},
    {"power is stored doubled",
     {{fighter_file, "power = power", "power = power * 2"},
      {fighter_file, "self.power)", "self.power // 2)"},
      {smith_file, "+ 3", "+ 6"}}},
    {"a name becomes a key",
     {{story_file, R"("Wren")", "1"},
      {story_file, R"("the well wight")", "2"},
      {fight_file, "attacker.name", "NAMES[attacker.name]"},
      {fight_file, "defender.name", "NAMES[defender.name]"},
      {fight_file, "function enter", "NAMES = { 'Wren', 'the well wight' }\nfunction enter"}}},
    {"health counts from another zero",
     {{fighter_file, "hp = hp,", "hp = hp + 1,"},
      {fighter_file, "damage, 0)", "damage, 1)"},
      {fight_file, "hp > 0", "hp > 1"},
      {fight_file, "defender.hp)", "defender.hp - 1)"},
      {fight_file, "hp == 0", "hp == 1"}}},
    {"a constructor computes a new field",
     {{fighter_file, "power = power", "power = power, most = hp * 1"},
      {fighter_file, "math.max(other.hp - damage, 0)",
       "math.min(math.max(other.hp - damage, 0), other.most + 0)"}}},
    {"a flag turns its meaning round",
     {{guard_file, "has_warned = false", "has_warned = true"},
      {guard_file, "if has_warned", "if not has_warned"},
      {guard_file, "  has_warned = true\n  for", "  has_warned = false\n  for"}}},
    {"an event is computed anew",
     {{story_file, R"(wait_for("quest_given"))", "wait_for('quest:' .. 1)"},
      {guard_file, R"(emit("quest_given"))", "emit(('quest:%d'):format(1))"}}},
    {"the hero joins a list",
     {{story_file, R"(game.shared.hero = Fighter.new("Wren", 20, 4))",
       "game.shared.party = { Fighter.new('Wren', 20, 4) }"},
      {smith_file, "shared.hero", "shared.party[1]"},
      {fight_file, "shared.hero", "shared.party[1]"}}},
    {"a wait goes", {{stage_file, "  game.wait(2)\n", ""}}},
    {"a wait is put in a loop", {{fight_file, "game.wait(1)", "for _ = 1, 1 do game.wait(1) end"}}},
    {"a statement crosses a wait",
     {{fight_file, "    game.wait(1)\n    attacker, defender = defender, attacker",
       "    attacker, defender = defender, attacker\n    game.wait(1)"}}},
    {"a task needs a new local",
     {{story_file, R"(  game.wait_for("quest_given"))",
       "  local began = game.tick()\n  game.wait_for('quest_given')\n  assert(game.tick() > began)"}}},
    {"a new script is never entered",
     {{"states/town/weather.lua", nullptr,
       "function enter() sky = setmetatable({}, { __index = function() return 0 end }) end function update() "
       "return sky.rain end"}}},
    {"a new script's gift comes twice",
     {{story_file, "gold = 12", "gold = 7"},
      {"states/town/tax.lua", nullptr,
       "local game = require '@moonstate/game' function enter() game.shared.gold = game.shared.gold + 5 end "
       "loaded = enter"}}},
    {"a migration fails",
     {next_version, {"migrations/2.lua", nullptr, "return function(globals) globals.dog.x = 0 end"}}},
    {"a migration empties the purse",
     {next_version,
      {"migrations/2.lua", nullptr, "return function() require('@moonstate/game').shared.gold = 0 end"}}},
    {"a migration is misnamed", {next_version, {"migrations/v2.lua", nullptr, "return function() end"}}},
    {"a migration loses a class",
     {next_version,
      {"migrations/2.lua", nullptr,
       "return function() setmetatable(require('@moonstate/game').shared.hero, nil) end"}}},
    {"a migration renames to nothing",
     {next_version, {"migrations/2.json", nullptr, R"({"renamed": {"states/town": "states/village"}})"}}},
    {"a load starts the story again",
     {{story_file, "function talk", "function loaded() enter() end\nfunction talk"}}},
    {"a load fails in `loaded`",
     {{story_file, "function talk", "function loaded(patch) print(patch.notes.first) end\nfunction talk"}}},
    {"a load seeds the generator",
     {{cat_file, "function update", "function loaded() math.randomseed(7) end\nfunction update"}}},
    {"a load resets the cat",
     {{cat_file, "function update", "function loaded() cat.x = 9 end\nfunction update"}}},
    {"a load cancels the fight",
     {{fight_file, "function enter", "function loaded() game.pop { won = false } end\nfunction enter"}}},
    {"a method goes with its module",
     {{fighter_file, nullptr, nullptr},
      {story_file, R"(require "@lib/fighter")",
       "{ new = function(n, h, p) return { n, h, p, name = n, hp = h, power = p } end }"},
      {fight_file, "attacker:strike(defender)",
       "math.random(attacker[3]) defender.hp = math.max(defender.hp - damage, 0)"}}},
};

const std::vector<DemoPatch> harmless_patches = {
    {"a comment", {{story_file, "function enter", "-- It begins.\n\nfunction enter"}}},
    {"only the version", {next_version}},
    {"the tick rate", {{"game.json", R"("tick_rate": 4)", R"("tick_rate": 8)"}}},
    {"a line of dialogue", {{guard_file, "Halt.", "Stop there."}}},
    {"one more line of dialogue",
     {{guard_file, R"("Keep your sword close.")", R"("Keep your sword close.", "Good luck.")"}}},
    {"the format of all lines", {{stage_file, "[%2d]", "%d:"}}},
    {"a line that is added after a wait",
     {{story_file, "    game.wait(2)\n", "    game.wait(2)\n    stage.narrate('...')\n"}}},
    {"a line that goes", {{story_file, R"(stage.narrate("The end."))", ""}}},
    {"a price", {{smith_file, "price = 10", "price = 8"}}},
    {"a price that none can pay", {{smith_file, "price = 10", "price = 80"}}},
    {"a reward", {{smith_file, "+ 3", "+ 5"}}},
    {"the first gold", {{story_file, "gold = 12", "gold = 30"}}},
    {"an enemy's health", {{story_file, "14, 3", "9, 3"}}},
    {"quicker speech", {{stage_file, "wait(2)", "wait(1)"}}},
    {"a slower cutscene", {{story_file, "wait(2)", "wait(3)"}}},
    {"a wider walk", {{cat_file, "(-1, 1)", "(-3, 3)"}}},
    {"one more draw", {{cat_file, "function update()", "function update()\n  purr = math.random(4)"}}},
    {"a script goes",
     {{cat_file, nullptr, nullptr},
      {story_file, "not game.call(name, \"on_talk\")", "name == 'cat' or not game.call(name, \"on_talk\")"}}},
    {"a local is renamed", {{guard_file, "has_warned", "has_spoken"}}},
    {"a field is renamed", {{fighter_file, "power", "might"}, {smith_file, "power", "might"}}},
    {"a method is renamed", {{fighter_file, ":strike", ":hit"}, {fight_file, ":strike", ":hit"}}},
    {"an event is renamed",
     {{story_file, "quest_given", "quest_began"}, {guard_file, "quest_given", "quest_began"}}},
    {"a constant gets a name",
     {{stage_file, "wait(2)", "wait(READING_TIME)"},
      {stage_file, "local stage = {}", "local stage = {}\nREADING_TIME = 2"}}},
    {"a helper is drawn out",
     {{fighter_file, "function Fighter:strike",
       "local function roll(most) return math.random(1, most) end\nfunction Fighter:strike"},
      {fighter_file, "math.random(1, self.power)", "roll(self.power)"}}},
    {"a constructor has a new literal",
     {{fighter_file, "power = power", "power = power, blows = 0"},
      {fighter_file, "  return damage", "  self.blows = self.blows + 1\n  return damage"}}},
    {"a new counter", {{cat_file, "function update()", "steps = 0\nfunction update()\n  steps = steps + 1"}}},
    {"a new handler",
     {{story_file, "function talk", "function rest() game.shared.hero.hp = 20 end\nfunction talk"}}},
    {"a new state",
     {{"states/inn/keeper.lua", nullptr, "function enter() require('@moonstate/game').pop() end"}}},
    {"a mod that sets itself up",
     {{"states/town/dog.lua", nullptr,
       "function enter() dog = { barks = 0 } end function loaded() if not dog then enter() end end function "
       "update() dog.barks = dog.barks + 1 end"}}},
    {"a unit changes with its migration",
     {next_version,
      {story_file, "gold = 12", "pence = 1200"},
      {smith_file, "shared.gold", "shared.pence"},
      {smith_file, "price = 10", "price = 1000"},
      {"migrations/2.lua", nullptr,
       "local shared = require('@moonstate/game').shared return function() shared.pence, shared.gold = "
       "shared.gold * 100, nil end"}}},
};

PatchReport verify_demo_patch(const DemoPatch& patch) {
  Files files = demo_files();
  for (const auto& [file, old, now] : patch.edits) {
    if (old != nullptr) edit(files, file, old, now);
    if (old == nullptr && now != nullptr) files[file] = now;
    if (now == nullptr) files.erase(file);
  }
  const char* every = std::getenv("MOONSTATE_EVERY");  // NOLINT(*-mt-unsafe)
  return verify_patch(Source::memory(demo_files()), Source::memory(files),
                      {.ticks = 30,
                       .every = every != nullptr ? std::stoi(every) : 3,
                       .input = Recording::parse(files.at("input.jsonl"))});
}

}  // namespace

BOOST_AUTO_TEST_SUITE(tools_tests)

BOOST_AUTO_TEST_CASE(verify_patch_flags_each_harmful_patch_of_the_demo) {
  for (const DemoPatch& patch : harmful_patches) {
    const PatchReport report = verify_demo_patch(patch);
    BOOST_TEST(!report.findings.empty(), patch.name << ": " << render(report));
    BOOST_TEST_MESSAGE(patch.name << ": " << render(report));
  }
}

BOOST_AUTO_TEST_CASE(verify_patch_passes_each_harmless_patch_of_the_demo) {
  for (const DemoPatch& patch : harmless_patches) {
    const PatchReport report = verify_demo_patch(patch);
    BOOST_TEST((report.findings.empty() && render(report).find("fails with no load") == std::string::npos),
               patch.name << ": " << render(report));
  }
}

BOOST_AUTO_TEST_SUITE_END()
