#include "support/play.hpp"
#include "support/scratch.hpp"

using namespace moonstate;
using namespace support;

BOOST_AUTO_TEST_SUITE(game_tests)

BOOST_AUTO_TEST_CASE(a_script_finds_the_newest_slot_and_loads_its_backup) {
  const Scratch folder;
  Play play(R"(
    function update(tick)
      gold = tick
      if tick <= 3 then game.save(tick == 1 and "zebra" or "Day 3: the mill") end
      for _, slot in ipairs(tick == 4 and game.slots() or {}) do
        print(slot.name, slot.rank, slot.has_backup, math.abs(slot.time - os.time()) < 60)
        if slot.rank == 1 then game.load(slot.name, { backup = true }) end
      end
    end
    function loaded() print(gold) end)",
            {.saves = folder.path()});
  BOOST_TEST(play.ticks(4) == "Day 3: the mill\t1\ttrue\ttrue|zebra\t2\tfalse\ttrue|2|");
}

BOOST_AUTO_TEST_CASE(the_profile_and_a_slots_info_keep_integer_keys) {
  const Scratch folder;
  Play play(R"(
    local function show(t) print(t.stars[1], t.stars[7], t.stars[-2], t.stars["7"], t.stars.best) end
    local data = { stars = { 3, [7] = 1, [-2] = 5, ["7"] = "text", best = 9 } }
    function enter() game.profile(data) game.save("a", data) end
    function update() show(game.profile()) show(game.slots()[1].info) end)",
            {.saves = folder.path()});
  BOOST_TEST(play.ticks(1) == "3\t1\t5\ttext\t9|3\t1\t5\ttext\t9|");
}

BOOST_AUTO_TEST_CASE(the_state_that_asked_hears_of_its_save_under_a_menu) {
  for (const char* options : {"{ background = true }", "nil"}) {
    const Scratch folder;
    const Files files = {
        {"game.json", R"({"start": "town"})"},
        {"states/town/main.lua", fmt::format("function enter() game.push('menu') game.save('a', nil, {}) end "
                                             "function saved() print 'town' end",
                                             options)},
        {"states/menu/main.lua", "function saved() print 'menu' end"}};
    Play play(files, {.saves = folder.path(), .waits_for_saves = true});
    BOOST_TEST(play.ticks(2) == "town|");
  }
}

BOOST_AUTO_TEST_CASE(pinning_a_name_that_is_no_global_is_an_error) {
  BOOST_TEST(contains(error_of([] { Play("world = {} game.pin('wrold')").ticks(0); }),
                      "main.lua:1: game.pin: there is no global 'wrold'; did you mean 'world'?"));
  BOOST_TEST(Play("game.pin('early', 'late') early = 1 function enter() late = 2 print(late) end").ticks(0) ==
             "2|");
}

BOOST_AUTO_TEST_CASE(a_migration_that_would_never_run_refuses_the_load) {
  const std::string saved = Play("gold = 5").bytes();
  const auto outcome = [&](Files files) {
    files.insert({{"game.json", R"({"version": 2})"}, {"main.lua", "gold = 5"}});
    return error_of([&] { Play(files).load(saved); });
  };
  const std::string script = "return function() end";
  for (const char* name :
       {"002_pennies.lua", "v2.lua", "2.LUA", "2.lua.txt", "2.jsonc", "2", "3.lua", "0.lua", "2/gold.lua"})
    BOOST_TEST(contains(outcome({{std::string("migrations/") + name, script}}), "would never run"), name);
  BOOST_TEST(outcome({{"migrations/002.lua", "return require './helpers'"},
                      {"migrations/helpers.lua", script},
                      {"migrations/002.lua~", script},
                      {"migrations/README.md", ""},
                      {"migrations/.DS_Store", ""}}) == "");
}

BOOST_AUTO_TEST_CASE(checksums_and_the_note_of_a_diff_tell_orders_of_creation_apart) {
  const std::string script = "units = {} function spawn(name) units[name] = {} end";
  Play one(script);
  Play two(script);
  for (const char* name : {"ant", "bee"}) one.game.emit("spawn", {name});
  for (const char* name : {"bee", "ant"}) two.game.emit("spawn", {name});
  BOOST_TEST(one.game.checksum() != two.game.checksum());
  BOOST_TEST(diff(one.game.snapshot(), two.game.snapshot()).empty());
  BOOST_TEST(contains(order_note(one.game.snapshot(), two.game.snapshot()),
                      "main.units.ant is now created after main.units.bee"));
  two.load(one.bytes());
  BOOST_TEST(one.game.checksum() == two.game.checksum());
  BOOST_TEST(order_note(one.game.snapshot(), two.game.snapshot()) == "");
}

BOOST_AUTO_TEST_CASE(checksums_tell_lengths_of_lists_with_holes_apart) {
  Play one("function enter() bag = { 1, nil, 3 } print(#bag) end");
  Play two("function enter() bag = { 1 } bag[3] = 3 print(#bag) end");
  BOOST_TEST(one.ticks(0) + two.ticks(0) == "3|1|");
  BOOST_TEST(one.game.checksum() != two.game.checksum());
  BOOST_TEST(contains(order_note(one.game.snapshot(), two.game.snapshot()), "main.bag has holes"));
}

BOOST_AUTO_TEST_SUITE_END()
