// `#` of a table with holes depends on how Lua has stored it.
#include "support/play.hpp"

using namespace moonstate;
using namespace support;

BOOST_AUTO_TEST_SUITE(realm_tests)

BOOST_AUTO_TEST_CASE(a_table_with_a_nil_keeps_its_length) {
  BOOST_TEST(promised(R"(
    function enter()
      args, packed = (function(...) return { ... }, table.pack(...) end)("hero", nil, 50)
      bag = { size = 4, "rope", "map", "key", "lamp" }
      bag[2] = nil
    end
    function update() print(#args, #packed, #bag, table.unpack(args)) end)",
                      1) == "3\t3\t4\thero\tnil\t50|");
}

BOOST_AUTO_TEST_CASE(lists_keep_their_lengths_through_random_changes_wherever_they_lie) {
  const Files files = {{"game.json", R"({"start": "town"})"},
                       {"lib.lua", R"(
    local M = { list = {}, grown = {} }
    for i = 1, 5 do M.grown[#M.grown + 1] = i end
    function M.change(list)
      local kind, at = math.random(6), math.random(12)
      if kind == 1 then list[at] = at
      elseif kind <= 3 then list[at] = nil
      elseif kind == 4 then list[#list + 1] = true
      elseif kind == 5 then table.remove(list)
      else for _ in ipairs(list) do end end
      return #list
    end
    return M)"},
                       {"states/town/main.lua", R"(
    local lib = require "lib"
    booted = { 1, 2, 3 }
    function enter() made, game.shared.bag = {}, {} end
    function update(tick)
      for _, list in ipairs { lib.list, lib.grown, booted, made, game.shared.bag } do
        print(lib.change(list), lib.change(list))
      end
      if tick % 9 == 0 then game.push("menu") end
    end)"},
                       {"states/menu/main.lua", R"(
    function update() print(require("lib").change(game.shared.bag)) game.pop() end)"}};
  for (std::int64_t seed = 0; seed < rounds_here(5); ++seed)
    BOOST_TEST(!promised(files, 30, {.seed = seed}).empty());
}

BOOST_AUTO_TEST_CASE(tables_with_keys_of_several_kinds_still_give_equal_saves) {
  BOOST_TEST(!promised(R"(
    function enter() queue, world, names = { first = 1, last = 0 }, {}, {} end
    function update(tick)
      for _ = 1, math.random(0, 2) do queue.last = queue.last + 1 queue[queue.last] = tick end
      if queue.first <= queue.last then queue[queue.first] = nil queue.first = queue.first + 1 end
      local entity = { tick }
      world[#world + 1], world[entity] = entity, true
      names[#names + 1], names["n" .. tick] = "n" .. tick, true
      for _ = 1, tick % 4 == 0 and math.random(4) or 0 do
        world[table.remove(world, 1)], names[table.remove(names, 1)] = nil, nil
      end
      print(#world, #names)
    end)",
                       40)
                  .empty());
}

BOOST_AUTO_TEST_CASE(a_forged_layout_loses_no_entry) {
  const std::string script =
      "function enter() t = { [1] = 1, [5] = 5, [9] = 9 } end "
      "function update() for i = 10, 40 do t[i] = i end print(t[1], t[5], t[9], t[40]) end";
  Play play(script);
  const auto saved = nlohmann::json::parse(play.game.snapshot().to_text());
  for (const char* layout : {"0/0/4/4/3,-1,1x2/1,4,4,0", "0/0/4/9/1x4/1,4,4,0", "0/0/4/4/1x4/9,-4,-4,0",
                             "8/7/3", "999999999999/0/0", "0/0/4/0/99,1x3/5x4", "2/-5/1/1/1/5"}) {
    nlohmann::json forged = saved;
    forged["states"][0]["globals"]["t"]["$layout"] = layout;
    play.load(forged.dump());
    BOOST_TEST(play.ticks(1) == "1\t5\t9\t40|", layout);
  }
}

BOOST_AUTO_TEST_SUITE_END()
