#include "bench/bench.hpp"

namespace bench {
namespace {

constexpr int repeats = 100000;
constexpr const char* as_program = R"({"entry": "main.lua"})";

Work calling(moonstate::Game& game, const std::string& name) {
  return [&game, name] { game.top().call("main", name); };
}

void dispatching() {
  for (const int globals : {100, 100000}) {
    const std::string setup =
        fmt::format("for i = 1, {} do _G['g' .. i] = i end function ping() end ", globals);
    moonstate::Game game =
        game_of(setup + fmt::format("function go() for _ = 1, {} do game.emit('ping') end end", repeats));
    const Plain lua;
    lua.run(setup);
    const Work bare =
        lua.code(fmt::format("local c = coroutine for _ = 1, {} do c.resume(c.create(ping)) end", repeats));
    at_most(fmt::format("a dispatch with {} globals, against a bare coroutine", globals),
            ratio(calling(game, "go"), bare), 3);
  }
  const auto ticking = [](moonstate::Game& game) {
    return [&game] {
      for (int i = 0; i < repeats; ++i) game.tick();
    };
  };
  moonstate::Game idle = game_of("");
  moonstate::Game crowded = game_of("for i = 1, 10000 do game.spawn(game.wait, 1e9 + i) end");
  row("a tick with 10,000 tasks that are not due, against one with none",
      ratio(ticking(crowded), ticking(idle)));
}

/// The same code as a game's script and in plain Lua.
double against_plain_lua(const std::string& setup, const std::string& body, const char* settings = "{}") {
  const std::string script = setup + " function go() " + body + " end";
  moonstate::Game game = game_of(script, {}, settings);
  const Plain lua;
  lua.run(script);
  return ratio(calling(game, "go"), lua.code("go()"));
}

void traversing() {
  at_most("pairs over an array of 1,000, against Lua's own",
          against_plain_lua("local t = {} for i = 1, 1000 do t[i] = i end",
                            "for _ = 1, 1000 do for _ in pairs(t) do end end"),
          1.5);
  at_most("pairs over records of 8 fields, against Lua's own",
          against_plain_lua("local all = workloads.entities(1000)",
                            "for _ = 1, 100 do for i = 1, #all do for _ in pairs(all[i]) do end end end"),
          1.5);
  const auto keyed = [](int count) {
    return game_of(fmt::format(R"(local t = {{}} for i = 1, {} do t['k' .. i] = i end
      function walk() for _ in next, t do end end
      function ask() local _ = next(t) == nil end)",
                               count));
  };
  moonstate::Game small = keyed(10000);
  moonstate::Game large = keyed(100000);
  row("a `next` traversal of 100,000 keys, against 10,000 (n log n is 12.5)",
      ratio(calling(large, "walk"), calling(small, "walk")));
  row("`next(t) == nil` on those keys, against the traversal",
      ratio(calling(large, "ask"), calling(large, "walk")));
}

void environment() {
  const auto globals_loop = [](const char* settings) {
    return against_plain_lua("a, b = 0, 1", "for _ = 1, 5000000 do a = a + b end", settings);
  };
  at_most("a loop of nothing but globals, as a program, against plain Lua", globals_loop(as_program), 1.05);
  row("the same, as a script", globals_loop("{}"));
  const std::string village = moonstate::read_file(MOONSTATE_ROOT "/test/bench/village.lua");
  at_most("the village, as a program, against plain Lua",
          against_plain_lua(village, "play_day()", as_program), 1.1);
  at_most("the same, as a script", against_plain_lua(village, "play_day()"), 1.3);
  const auto demo_file = [](const char* path) {
    return "(function() " + moonstate::read_file(std::string(MOONSTATE_ROOT "/examples/demo/") + path) +
           " end)()";
  };
  row("the demo's cat and fighters, against plain Lua",
      against_plain_lua(
          ";" + demo_file("states/town/cat.lua") + " local Fighter = " + demo_file("lib/fighter.lua"),
          "for _ = 1, 100000 do update() Fighter.new('a', 9, 4):strike(Fighter.new('b', 9, 4)) end"));
}

void fastlists() {
  moonstate::Game game = game_of(R"(
    local fastlist = require '@moonstate/fastlist'
    local a, b = fastlist.linspace(0, 1, 1000000), fastlist.linspace(1, 2, 1000000)
    function in_place() a:add(b) end
    function as_new() local _ = a + b end)");
  const Plain lua;
  lua.run("x, y = {}, {} for i = 1, 1000000 do x[i], y[i] = i / 7, i / 9 end");
  at_least("FastList a:add(b) on a million, times as fast as a Lua loop",
           ratio(
               lua.code("local a, b = x, y for i = 1, #a do a[i] = a[i] + b[i] end"),
               calling(game, "in_place"), [] {}, 11),
           15);
  at_least("FastList a + b on a million, times as fast as a Lua loop",
           ratio(
               lua.code("local a, b, c = x, y, {} for i = 1, #a do c[i] = a[i] + b[i] end"),
               calling(game, "as_new"), [] {}, 11),
           15);
}

}  // namespace

void scripting() {
  dispatching();
  traversing();
  environment();
  fastlists();
}

}  // namespace bench
