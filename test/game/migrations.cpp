#include "support/patch.hpp"

using namespace moonstate;
using namespace support;

namespace {

/// The patch raises the version to 3, with these renames on the way.
std::string with_renames(Files files, const std::string& second, const std::string& third = "") {
  files["game.json"] = R"({"version": «1¦3»})";
  files["migrations/2.json"] = second.starts_with('"') ? "{\"renamed\": {" + second + "}}" : second;
  files["migrations/3.json"] = "{\"renamed\": {" + third + "}}";
  const std::string outcome = after_patch(files);
  const std::size_t last = outcome.find("3.json|");
  return last == std::string::npos ? outcome : outcome.substr(last + 7);
}

const Files renamed_gold = {
    {"main.lua",
     "«gold¦coins» = 0 function enter() «gold¦coins» = 5 end function update() print(coins, gold) end"}};

/// The `fix` of the first problem, of a refusal or of a report.
std::string first_fix(const Files& before, const Files& after) {
  try {
    return Play(after).load(Play(before).bytes()).problems.at(0).fix;
  } catch (const Error& error) {
    return error.problems()[0].fix;
  }
}

const Files with_mod = {{"mods/arms.lua", R"(local M = {{id = 'sword', damage = 5, stats = {wear = 0}}}
    function M.charm(power) return function() power = power + 1 return power end end return M)"},
                        {"main.lua", R"(local has_mod, arms = pcall(require, 'mods.arms')
    function enter()
      if not has_mod then return end
      game.shared.weapon, charm = arms[1], arms.charm(10)
      arms[1].kills, arms[1].stats.wear = 3, 2
    end
    function update()
      local weapon = game.shared.weapon
      weapon.kills = weapon.kills + 1
      print(weapon.id, weapon.damage, weapon.kills, weapon.stats.wear, game.missing(weapon), (pcall(charm)) and charm())
    end)"}};

Files without_mod(Files files) {
  files.erase("mods/arms.lua");
  return files;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(game_tests)

BOOST_AUTO_TEST_CASE(renames_chain_from_version_to_version) {
  BOOST_TEST(with_renames(renamed_gold, R"("gold": "money")", R"("money": "coins")") == "5\tnil|");
  BOOST_TEST(with_renames(renamed_gold, R"("gold": "money")") ==
             R"(migrations/2.json: "gold" is renamed to "money", a global that the game does not have; )"
             R"(if a later version has removed it, list it under "removed")");
  BOOST_TEST(
      with_renames(
          {{"main.lua", "a, b = 0, 0 function enter() a, b = 1, 2 end function update() print(a, b) end"}},
          R"("a": "b", "b": "a")") == "2\t1|");
}

BOOST_AUTO_TEST_CASE(a_rename_file_from_a_windows_editor_reads_as_a_clean_one) {
  BOOST_TEST(with_renames(renamed_gold, "\xef\xbb\xbf{\r\n  \"renamed\": {\"gold\": \"coins\"}\r\n}\r\n") ==
             "5\tnil|");
}

BOOST_AUTO_TEST_CASE(a_mistyped_rename_file_names_its_key) {
  for (const auto& [text, words] : std::map<std::string, std::string>{
           {R"({"rename": {}})", "unknown key \"rename\"; did you mean 'renamed'?"},
           {R"({"renamed": ["gold"]})", "\"renamed\" must be an object"},
           {R"("gold": 7)", "\"gold\": its new name must be a string"},
           {R"("gold": "main.lua")", R"("gold": it is a global, and "main.lua" is a file)"},
           {R"("lib.bank": "lib.vault")", "\"lib.bank\" is not spelt as a file"},
           {R"("gold": "coins", "gold": "cash")", "the key \"gold\" stands twice"},
           {R"("gold": "coins",)", "line 1"}}) {
    const std::string error = with_renames(renamed_gold, text);
    BOOST_TEST((error.starts_with("migrations/2.json: ") && contains(error, words)), error);
  }
}

BOOST_AUTO_TEST_CASE(records_are_renamed_in_lists_under_keys_and_in_globals) {
  const std::string play =
      " function enter() held = item() held.wear = 2 end function update() print(held == item(), held.wear, "
      "held.damage) end";
  BOOST_TEST(
      with_renames(
          {{"lib/items.lua", "return {«sword = {damage = 1}¦arms = {blade = {damage = 2}}»}"},
           {"main.lua",
            "local items = require 'lib.items' local function item() return items.«sword¦arms.blade» end" +
                play}},
          R"("lib\\items.lua:#sword": "lib/items.lua:#blade")") == "true\t2\t2|");
  BOOST_TEST(
      with_renames(
          {{"main.lua",
            "ITEMS = {{id = «'sword'¦'blade', damage = 2»}} local function item() return ITEMS[1] end" +
                play}},
          R"("main.lua:#sword": "main.lua:#blade")")
          .ends_with("true\t2\t2|"));
}

BOOST_AUTO_TEST_CASE(the_line_that_a_problem_prints_mends_it) {
  const std::string uses = " function enter() held = thing() end function update() print(type(held)) end";
  const std::vector<std::tuple<Files, Files, std::string>> cases = {
      {{{"main.lua", "local function a() return 1 end local function thing() return a end" + uses}},
       {{"main.lua",
         "local function b(x) while x do x = x.next end end local function thing() return b end" + uses}},
       R"("main.lua:a": "main.lua:b")"},
      {{{"lib/a.lua", "return {n = 1}"},
        {"main.lua", "local m = require 'lib.a' local function thing() return m end" + uses}},
       {{"lib/b.lua", "return {n = 2}"},
        {"main.lua", "local m = require 'lib.b' local function thing() return m end" + uses}},
       R"("lib/a.lua": "lib/b.lua")"},
      {{{"states/town/a.lua", "function enter() held = 1 end"}},
       {{"states/village/a.lua", "function update() print(type(held)) end"}},
       R"("states/town": "states/village")"}};
  for (auto [before, after, line] : cases) {
    BOOST_TEST(first_fix(before, after) == line);
    after.insert(
        {{"game.json", R"({"version": 2})"}, {"migrations/2.json", "{\"renamed\": {" + line + "}}"}});
    Play patched(after);
    BOOST_TEST(patched.load(Play(before).bytes()).problems.empty());
    BOOST_TEST(patched.ticks(1) != "nil|");
  }
  const Files others = {
      {"lib/items.lua", "return {{id = '«sword¦blade»'}}"},
      {"main.lua", "local items = require 'lib.items' function enter() held = items[1] end"}};
  BOOST_TEST(first_fix(version_of(others, false), version_of(others, true)) ==
             R"("lib/items.lua:#sword": "lib/items.lua:#NEW_ID")");
}

BOOST_AUTO_TEST_CASE(a_mod_that_is_taken_out_and_put_back_gives_the_sword_back) {
  Play modded(with_mod);
  BOOST_TEST(modded.ticks(1) == "sword\t5\t4\t2\tnil\t12|");
  Play plain(without_mod(with_mod), {.missing = Missing::keep});
  BOOST_TEST(contains(error_of([&] { Play(without_mod(with_mod)).load(modded.bytes()); }), "mods/arms.lua"));
  BOOST_TEST(plain.load(modded.bytes()).kept.size() == 2);
  for (int kills = 5; kills < 7; ++kills) {
    BOOST_TEST(plain.ticks(1) == fmt::format("sword\t5\t{}\t2\tmods.arms[id = \"sword\"]\tfalse|", kills));
    const std::string save = plain.game.snapshot().to_text();
    plain.load(save);
    BOOST_TEST(plain.game.snapshot().to_text() == save);
  }
  BOOST_TEST(modded.load(plain.bytes()).problems.empty());
  BOOST_TEST(modded.ticks(1) == "sword\t5\t7\t2\tnil\t14|");
}

BOOST_AUTO_TEST_CASE(a_stand_in_stays_one_in_the_next_state) {
  Files files = {
      {"game.json", R"({"start": "a"})"},
      {"mods/arms.lua", "return {{id = 'sword', damage = 5}}"},
      {"states/a/main.lua",
       "local _, arms = pcall(require, 'mods.arms') function enter() game.shared.weapon = arms[1] end "
       "function update() game.switch('b') end"},
      {"states/b/main.lua",
       "pcall(require, 'mods.arms') function update() print(game.shared.weapon.damage, "
       "game.missing(game.shared.weapon) ~= nil) end"}};
  Play modded(files);
  Play plain(without_mod(files), {.missing = Missing::keep});
  plain.load(modded.bytes());
  BOOST_TEST(plain.ticks(2) == "5\ttrue|");
  modded.load(plain.bytes());
  BOOST_TEST(modded.ticks(1) == "5\tfalse|");
}

BOOST_AUTO_TEST_CASE(a_kept_callback_never_becomes_the_one_in_its_place) {
  const Files files = {{"main.lua", R"(local function after(_, run) timer = run end
    function enter() after(«1, function() print('old') end¦2, function(t) while t do t = t.next end end») end
    function update() print(game.missing(timer)) end)"}};
  Play patched(version_of(files, true), {.missing = Missing::keep});
  patched.load(Play(version_of(files, false)).bytes());
  patched.load(patched.bytes());
  BOOST_TEST(patched.ticks(1).starts_with("main.lua:enter/"));
  BOOST_TEST(patched.game.reload().problems.empty());
}

BOOST_AUTO_TEST_CASE(a_migration_can_give_objects_of_a_lost_class_another) {
  const Files files = {
      {"game.json", R"({"version": «1¦2»})"},
      {"main.lua",
       R"(«Bat = {} Bat.__index = Bat function Bat:cry() return 'eek' end¦Rat = {__index = {cry = os.difftime}}»
    function enter() pet = setmetatable({}, «Bat¦Rat») end function update() print(getmetatable(pet) == Rat, _G['B' .. 'at']) end)"}};
  BOOST_TEST(contains(after_patch(files), "refers to Bat, which the game's scripts no longer make"));
  Files mended = files;
  mended["migrations/2.lua"] =
      "return function(g) if game.missing(getmetatable(g.pet)) then setmetatable(g.pet, g.Rat) end end";
  BOOST_TEST(after_patch(mended).ends_with("|true\tnil|"), after_patch(mended));
}

BOOST_AUTO_TEST_SUITE_END()
