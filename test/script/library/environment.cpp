#include "support/plain_lua.hpp"
#include "support/play.hpp"

using namespace moonstate;
using namespace support;

namespace {

std::string output_of(const std::string& script) { return Play(script).ticks(0); }

}  // namespace

BOOST_AUTO_TEST_SUITE(script_tests)

BOOST_AUTO_TEST_CASE(the_scrub_keeps_a_function_with_its_script) {
  BOOST_TEST(
      promised(Files{{"a.lua", R"(local lib = require 'lib.peek' shared = {own = function() return func() end}
                                function update() function func() return 'a' end print(lib()) game.wait() print(_G['func'](), lib()) end)"},
                     {"b.lua",
                      "function update(tick) if tick == 1 then print(func, shared.own(), game.has('a', "
                      "'func'), game.call('b', 'func')) end end"},
                     {"lib/peek.lua", "return function() return func ~= nil end"}},
               2) == "true|nil\ta\ttrue\tfalse|a\tfalse|false|");
  BOOST_TEST(contains(
      error_of([] {
        Play(Files{{"a.lua", "function func() end"}, {"b.lua", "function enter() func() end"}}).ticks(0);
      }),
      "belongs to the script 'a'"));
}

BOOST_AUTO_TEST_CASE(globals_are_the_users_alone) {
  BOOST_TEST(
      output_of("x, type = 1, 2 for k in pairs(_G) do print(k) end print(rawget(_G, 'print'), rawget(_G, "
                "'x'), io, debug, os.exit, (load('\\27Lua')), (pcall(setmetatable, _G, {})))") ==
      "type|x|nil\t1\tnil\tnil\tnil\tnil\tfalse|");
}

BOOST_AUTO_TEST_CASE(traversals_have_one_order_and_allow_clearing) {
  for (const char* iterator : {"pairs(t)", "next, t"}) {
    BOOST_TEST(
        output_of(fmt::format(
            "local t, s = {{1, 2, [4] = 1, [0] = 1, [-1.5] = 1, b = 1, B = 1, [true] = 1, [false] = 1}}, '' "
            "for k in {} do t[k], t.b = nil s = s .. tostring(k) .. ' ' end print(s, next(t))",
            iterator)) == "1 2 -1.5 0 4 B false true \tnil|");
    BOOST_TEST(output_of(fmt::format("local t = {{}} for i = 1, 30 do t[i] = i end for k in {} do print(k) "
                                     "for i = 2, 29 do t[i] = nil end end",
                                     iterator)) == "1|30|");
  }
}

BOOST_AUTO_TEST_CASE(replaced_functions_agree_with_luas_own) {
  const std::string code = R"(
    local out = {} math.randomseed(42)
    for _, span in ipairs {1, 6, 1000, math.maxinteger} do out[#out + 1] = math.random(span) .. ' ' .. math.random(-3, span) .. ' ' .. math.random() end
    for _, case in ipairs {{'a,b,,c', '[^,]*'}, {'abc', ''}, {'k=v x=y', '(%w)=(%w)'}, {'^a^a', '^a'}, {'abc', '()', 2}, {'abc', '.', -1}, {'abc', '', 9}} do
      for a, b in string.gmatch(table.unpack(case)) do out[#out + 1] = a .. '/' .. tostring(b) end
    end
    out[#out + 1] = select(2, pcall(coroutine.wrap(function() error('x', 0) end))) .. select('#', xpcall(function(...) return ... end, print, 1, nil))
    result = table.concat(out, ';'))";
  const PlainLua lua;
  lua.run(code + " return result");
  BOOST_TEST(Play(code).game.top().get("result").as<std::string>() == lua_tostring(lua.L, -1));
}

BOOST_AUTO_TEST_CASE(sort_is_stable) {
  BOOST_TEST(output_of(R"(local t = {} for i = 1, 501 do t[i] = {key = math.random(5), i = i} end
    table.sort(t, function(a, b) return a.key < b.key end)
    local sorted = #t == 501 for i = 2, #t do sorted = sorted and t[i - 1].key * 1000 + t[i - 1].i < t[i].key * 1000 + t[i].i end print(sorted))") ==
             "true|");
}

BOOST_AUTO_TEST_CASE(a_file_has_one_instance_however_it_is_spelt) {
  BOOST_TEST(Play(Files{{".luaurc",
                         "\xef\xbb\xbf{\r\n // note\r\n \"languageMode\": \"a,}\", \"aliases\": {\"Lib\": "
                         "\"./lib/\", /* x */ },\r\n}"},
                        {"lib/a/init.lua", "print(...) return {require '../b'}"},
                        {"lib/b.lua", "return 5"},
                        {"main.lua",
                         "print(require 'lib.a' == require '@LIB/a', require './lib/a/init' == require "
                         "'lib.a.init', require('lib.a')[1])"}})
                 .ticks(0) == "lib.a\tlib/a/init.lua|true\ttrue\t5|");
}

BOOST_AUTO_TEST_CASE(mistakes_are_named) {
  const auto error_with = [](const std::string& path, const std::string& text) {
    Files files = {
        {"main.lua", ""}, {"lib/shop.lua", "require './cart'"}, {"lib/cart.lua", "require './shop'"}};
    files[path] = text;
    return error_of([&] { Play(files).ticks(0); });
  };
  BOOST_TEST(contains(error_with("main.lua", "require 'lib.shpo'"),
                      "tried lib/shpo.lua and lib/shpo/init.lua; did you mean 'lib.shop'?"));
  BOOST_TEST(
      contains(error_with("main.lua", "require 'lib.shop'"), "lib/shop.lua -> lib/cart.lua -> lib/shop.lua"));
  BOOST_TEST(contains(error_with("main.lua", "require '../x'"), "outside the game's folder"));
  BOOST_TEST(contains(error_with("main.lua", "\n\nx ="), "main.lua:3"));
  BOOST_TEST(contains(error_with("game.json", R"({"tickrate": 5})"),
                      "game.json: unknown key \"tickrate\"; did you mean 'tick_rate'?"));
  BOOST_TEST(contains(error_with("game.json", R"({"start": "twon"})"), "unknown state 'twon'"));
  BOOST_TEST(contains(error_with("game.json", "{\n\"name\": }"), "line 2"));
  BOOST_TEST(
      contains(error_with("main.lua", "function enter() coroutine.wrap(game.wait)() end"), "own coroutine"));
  BOOST_TEST(contains(error_with("main.lua", "function enter() game.emit('update') end"), "lifecycle"));
  BOOST_TEST(
      contains(error_with("main.lua", "function enter() game.pop() game.pop() end"), "second transition"));
}

BOOST_AUTO_TEST_CASE(tasks_wake_in_order_and_can_be_cancelled) {
  BOOST_TEST(promised(R"(
    local function wait(name, ...) print(name, game.wait_for(...)) end
    function ping() print('handler') game.spawn(wait, 'too late', 'ping', 1) end
    function enter()
      game.spawn(wait, 'first', 'ping') game.spawn(wait, 'timed out', 'never', 2)
      doomed = game.spawn(function() local _ <close> = setmetatable({}, {__close = function() print('closed') end}) game.wait(9) end)
      game.wait(1) game.emit('ping', nil, 2) game.cancel(doomed) game.cancel((coroutine.running())) print('unreached')
    end)",
                      3) == "handler|first\tnil\t2|closed|timed out|too late|");
}

BOOST_AUTO_TEST_SUITE_END()
