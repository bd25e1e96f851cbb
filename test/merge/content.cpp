#include "support/patch.hpp"

using namespace moonstate;
using namespace support;

namespace {

std::string with_content(const std::string& script, Files files = {}) {
  files.insert({"main.lua", script});
  return report_of_patch(files);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(merge_tests)

BOOST_AUTO_TEST_CASE(the_report_names_what_followed_and_what_did_not) {
  BOOST_TEST(with_content(R"(G = «1¦2» gold = «3¦4» W = {size = {w = «5¦6», «h = 1¦»}, «'a'¦'a', 'b'»}
    function update() gold = gold + 0 print(G, gold, W.size.w, W.size.h, #W) end)") ==
             "followed the patch in main.G: 1 -> 2|"
             "followed the patch in main.W: 1 item -> 2; .size.h removed; .size.w 5 -> 6|"
             "did not follow the patch in main.gold: a function assigns it, so it counts as play's|"
             "2\t3\t6\tnil\t2|");
}

BOOST_AUTO_TEST_CASE(a_local_of_the_same_name_does_not_hold_a_global_back) {
  BOOST_TEST(contains(with_content("speed = «1¦2» function update() print(speed) end",
                                   {{"other.lua", "local speed = 0 function enter() speed = 5 end"}}),
                      "|2|"));
}

BOOST_AUTO_TEST_CASE(a_report_of_many_changes_is_short) {
  const Files files = {
      {"main.lua",
       "for i = 1, 50 do _G['K' .. i] = «1¦2» end T = {} for i = 1, 5000 do T[i] = {id = i, v = «1¦2»} end"}};
  const LoadReport report = Play(version_of(files, true)).load(Play(version_of(files, false)).bytes());
  BOOST_TEST(report.followed.size() == 51);
  BOOST_TEST(report.followed.back().ends_with("[3].v 1 -> 2; 4997 more"));
  BOOST_TEST(report.lines().size() == 21);
}

BOOST_AUTO_TEST_CASE(a_hand_edit_counts_as_plays_change) {
  const Files files = {{"main.lua",
                        "A, B = «1, 3¦2, 4» T = {x = «1¦2», y = «5¦6», inner = {z = «1¦2»}} "
                        "function update() print(A, B, T.x, T.y, T.inner.z) end"}};
  auto save = nlohmann::json::parse(Play(version_of(files, false)).game.snapshot().to_text());
  save["states"][0]["globals"]["A"] = save["states"][0]["globals"]["T"]["x"] = 7;
  Play patched(version_of(files, true));
  BOOST_TEST(patched.load(save.dump()).not_arrived.size() == 2);
  BOOST_TEST(patched.ticks(1) == "7\t4\t7\t6\t2|");
}

BOOST_AUTO_TEST_CASE(a_list_never_gives_up_a_record_that_play_has_changed_or_holds) {
  const std::string print = " function update() print(#L, L[1].hp, L[2].hp) end";
  BOOST_TEST(with_content("L = {«¦{hp = 1},» {hp = 2}, {hp = 3}} function enter() L[1].hp = 0 end" + print)
                 .ends_with("|3\t1\t0|"));
  BOOST_TEST(contains(
      with_content(
          "L = {«{hp = 2}, {hp = 2}¦{hp = 5}, {hp = 6}, {hp = 7}»} function enter() L[1].hp = 0 end" + print),
      "for which the new list has no sure place|2\t0\t2|"));
  BOOST_TEST(with_content("L = {«¦{hp = 1},» {hp = 2}, {hp = 3}}" + print).ends_with("|3\t1\t2|"));
  BOOST_TEST(with_content("L = {«¦{id = 'a', hp = 1},» {id = 'b', hp = 2}, {id = 'c', hp = 3}} function "
                          "enter() L[1].hp = 0 end" +
                          print)
                 .ends_with("|3\t1\t0|"));
  BOOST_TEST(with_content("L = {«{hp = 2}, {hp = 3}¦{hp = 3}, {hp = 2}»} function enter() held = L[1] end "
                          "function update() print(held == L[2]) end")
                 .ends_with("|true|"));
}

BOOST_AUTO_TEST_CASE(a_removed_global_stays_while_anything_needs_it) {
  const std::string print = " function update() print(_G[('t'):upper()] ~= nil) end";
  BOOST_TEST(with_content("«T = {n = 1}¦»" + print).ends_with("|false|"));
  BOOST_TEST(with_content("«T = {{run = function() return 1 end}}¦»" + print).ends_with("|false|"));
  BOOST_TEST(with_content("«T = {n = 1}¦» function peek() return T end" + print) ==
             "did not follow the patch in main.T: the source still names it|true|");
  BOOST_TEST(contains(with_content("«T = {n = 1} function enter() held = T end¦»" + print),
                      "main.held refers to T"));
}

BOOST_AUTO_TEST_CASE(what_boot_draws_stays_and_what_the_source_spells_follows) {
  BOOST_TEST(with_content(R"(map = {size = «1¦2», rules = {cost = «1¦2»}} map[1] = math.random(«1, 1¦2, 9»)
    function update() print(map.size, map[1], map.rules.cost) end)")
                 .ends_with("|2\t1\t2|"));
}

BOOST_AUTO_TEST_CASE(only_a_patch_is_followed) {
  Options options;
  options.bindings.function("launch", [count = 0]() mutable { return ++count; });
  Play play(Files{{"main.lua", "FIRST = launch() function loaded(patch) print(patch, FIRST) end"}}, options);
  play.load(play.bytes());
  BOOST_TEST(play.ticks(0) == "nil\t1|");
}

BOOST_AUTO_TEST_CASE(pinned_tables_keep_the_promise_and_their_values) {
  const Files files = {
      {"lib/map.lua",
       "local M = {rooms = {«¦{w = 0},» {w = «1¦2»}, {w = «1¦2»}}} function M.size() return «1¦2» end return "
       "M"},
      {"main.lua", R"(local map = require 'lib.map' local own = {n = «1¦2»} game.pin(map, own)
    function enter() room = map.rooms[2] end
    function update() room.w = room.w + 10 print(#map.rooms, map.rooms[1].w, map.rooms[2].w, own.n, map.size()) end)"}};
  BOOST_TEST(promised(version_of(files, false), 2) == "2\t1\t11\t1\t1|2\t1\t21\t1\t1|");
  BOOST_TEST(after_patch(files).ends_with("it is pinned|2\t1\t21\t1\t2|"));
  BOOST_TEST(
      contains(error_of([] { Play("function enter() game.pin('x') end").ticks(0); }), "only a top level"));
}

BOOST_AUTO_TEST_CASE(a_hot_reload_follows_too) {
  const auto speed = std::make_shared<int>(1);
  Source source = source_of({{"main.lua", ""}});
  source.read = [speed, read = source.read](const std::string& file) {
    return file == "main.lua" ? fmt::format("SPEED = {} function update() print(SPEED) end", *speed)
                              : read(file);
  };
  Play play(source);
  play.ticks(1);
  *speed = 2;
  BOOST_TEST(play.game.reload().followed == std::vector<std::string>{"main.SPEED: 1 -> 2"});
  BOOST_TEST(play.ticks(1) == "2|");
}

BOOST_AUTO_TEST_CASE(a_new_scripts_task_starts_in_the_loaded_state) {
  const Files old = {{"main.lua", "gold = 0 function update() gold = gold + 1 end"}};
  Files modded = old;
  modded["gift.lua"] = "game.spawn(function(n) gold = gold + n game.wait() print(gold) end, 100)";
  Play before(old);
  before.ticks(2);
  Play after(modded);
  after.load(before.bytes());
  after.load(after.bytes());
  BOOST_TEST(after.ticks(2) == "102|");
}

BOOST_AUTO_TEST_CASE(a_late_modules_literals_follow_where_they_are_untouched) {
  const std::string module = R"(local fee, tip = «3, 1¦2, 4»
    local M = {sword = {price = «5¦7»}, bow = {price = «7¦5»}, {id = 'axe', name = «'a\n'¦'b'», weight = «-1.5¦-2.5»}, seen = gold}
    function M.use() tip = tip + 10 return fee, tip end return M)";
  const std::string outcome = with_content(R"(gold = 1 function update() local M = require 'lib.shop' gold = 9
    print(M.sword.price, M.bow.price, M[1].name, M[1].weight, M.seen, M.use()) end)",
                                           {{"lib/shop.lua", module}});
  BOOST_TEST(outcome.ends_with("|7\t5\tb\t-2.5\t1\t2\t21|"), outcome);
  BOOST_TEST(contains(outcome, "followed the patch in main.<lib/shop.lua:fee>: 3 -> 2|"));
  BOOST_TEST(contains(outcome, "did not follow the patch in main.<lib/shop.lua:tip>: play has changed it|"));
}

BOOST_AUTO_TEST_CASE(changed_late_modules_see_each_others_saved_state) {
  const std::string outcome = after_patch(
      {{"lib/b.lua", "local M = {count = 0} «¦function M.twice() return 2 * M.count end» return M"},
       {"lib/a.lua",
        "local b = require 'lib.b' «¦game.transient('cache')» return {«¦start = b.count, has = b.twice "
        "~= nil»}"},
       {"lib/c.lua", "«¦half_done = true error('no')» return {}"},
       {"main.lua", R"(function enter() a = require 'lib.a' require 'lib.c' require('lib.b').count = 4 end
    function loaded() cache = cache and 'saved' or 'rebuilt' end function update() print(a.start, a.has, cache, half_done) end)"}});
  BOOST_TEST(outcome.ends_with("|4\ttrue\trebuilt\tnil|"), outcome);
}

BOOST_AUTO_TEST_SUITE_END()
