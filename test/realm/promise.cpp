#include <random>

#include "support/play.hpp"

using namespace moonstate;
using namespace support;

namespace {

/// Writes small programs in which a wait can stand almost anywhere.
// NOLINTBEGIN(misc-no-recursion): `depth` bounds it.
class ProgramWriter {
 public:
  explicit ProgramWriter(unsigned seed) : random_(seed) {}

  std::string script() {
    return "local a, t = 0, {} g = {1, x = 2} local function w(...) game.wait() return ... end\nfunction "
           "enter(...) local b = 1 " +
           block(3) + block(3) + " end";
  }

 private:
  std::string expression(int depth) {
    const std::array leaves = {"a", "b", "#t", "g.x", "math.random(9)", "select('#', ...)"};
    const std::array forms = {"w(@)",
                              "(@ + @) % 97",
                              "#{@, @, w(@, @)}",
                              "(w(@) > 3 and @ or @)",
                              "#(@ .. w(@) .. 'x')",
                              "select(2, pcall(w, @))",
                              "(function(...) return w(...) end)(@, nil)"};
    return depth == 0 ? leaves.at(random_() % leaves.size())
                      : expand(forms.at(random_() % forms.size()), depth);
  }
  std::string block(int depth) {
    const std::array leaves = {"a = @",
                               "b = @",
                               "g.x = @",
                               "print(@, a, b)",
                               "t[#t + 1] = function() b = b + 1 return b end",
                               "for _, f in ipairs(t) do a = f() end",
                               "g[{}] = @",
                               "coroutine.yield()"};
    const std::array forms = {
        "for i = 1, 2 do local b = i ^ ^ end",
        "for i = 1.5, 2.5 do ^ end",
        "for k, v in pairs {p = 1, 2} do ^ print(k) end",
        "for k in next, {p = 1, q = 2} do ^ print(k) end",
        "for s in ('a b'):gmatch('%a') do ^ print(s) end",
        "print(pcall(function(...) ^ error('e', 0) end, 1, nil))",
        "xpcall(function(...) ^ error({}) end, function() a = 7 end)",
        "do local c <close> = setmetatable({}, {__close = function() print('closed', b) end}) ^ end",
        "game.spawn(function(...) ^ end, @)",
        "if @ % 2 == 0 then ^ else ^ end",
        "for v in coroutine.wrap(function() for i = 1, 2 do coroutine.yield(i + b) end end) do ^ print(v) "
        "end",
        "for v in function(_, i) return not i and w(1) or nil end do ^ end",
        "do local n = 0 repeat local b = n n = n + 1 ^ until n > 1 end",
        "^ ^"};
    return expand(depth == 0 ? leaves.at(random_() % leaves.size()) : forms.at(random_() % forms.size()),
                  depth == 0 ? 2 : depth) +
           "; ";
  }
  std::string expand(std::string_view form, int depth) {
    std::string text;
    for (const char part : form)
      text += part == '^' ? block(depth - 1)
              : part == '@'
                  ? expression(static_cast<int>(random_() % 2) * (depth - 1) / depth + (depth > 1 ? 1 : 0))
                  : std::string(1, part);
    return text;
  }

  std::mt19937 random_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

BOOST_AUTO_TEST_SUITE(realm_tests)

BOOST_AUTO_TEST_CASE(random_programs_keep_the_promise) {
  int printing = 0;
  for (unsigned seed = 1; seed <= 60; ++seed) {
    const std::string script = ProgramWriter(seed).script();
    BOOST_TEST_CONTEXT(script) { printing += promised(script, 8).empty() ? 0 : 1; }
  }
  BOOST_TEST(printing > 30);
}

BOOST_AUTO_TEST_CASE(boot_objects_keep_their_aliases) {
  BOOST_TEST(promised(R"(
    world = {player = {hp = 9}, gone = 1, list = {{}, {}}}
    local player, old, second = world.player, world, world.list[2]
    local private = {1, 2, 3, [world] = true, [{}] = 1, [print] = 2}
    function update(tick)
      player.hp = player.hp - 1
      if tick == 1 then world.gone = nil table.remove(world.list, 1) private[2], private[world], private[print] = nil end
      if tick == 2 then world = {player = {hp = 50}} setmetatable(private, {}) string.shout = string.upper end
      local keys = 0 for _ in pairs(private) do keys = keys + 1 end
      print(player.hp, old.gone, old.list[1] == second, old == world, keys, ('').shout ~= nil)
    end)",
                      3) ==
             "8\tnil\ttrue\ttrue\t3\tfalse|7\tnil\ttrue\tfalse\t3\ttrue|6\tnil\ttrue\tfalse\t3\ttrue|");
}

BOOST_AUTO_TEST_CASE(a_file_that_runs_twice_has_two_sets_of_locals) {
  BOOST_TEST(promised(Files{{"lib/m.lua", "local n = 0 return {count = function() n = n + 1 return n end}"},
                            {"main.lua", R"(
    local first = require 'lib.m'
    function enter() first.count() package.loaded['lib.m'] = nil second = require 'lib.m' end
    function update() print(first.count(), second.count()) end)"}},
                      2) == "2\t1|3\t2|");
}

BOOST_AUTO_TEST_CASE(objects_as_keys_keep_their_order) {
  BOOST_TEST(promised(Files{{"lib/m.lua", "return {tag = 'module'}"}, {"main.lua", R"(
    first = {tag = 'global'} local m = require 'lib.m' local own = {tag = 'local'} last = {tag = 'last'}
    function enter() local young = {tag = 'young'} set = {[young] = 1, [last] = 1, [own] = 1, [m] = 1, [first] = 1} end
    function update() local s = '' for k in pairs(set) do s = s .. k.tag .. ' ' end print(s) end)"}},
                      1) == "global module local last young |");
}

BOOST_AUTO_TEST_CASE(coroutines_come_back_in_every_status) {
  BOOST_TEST(promised(R"(
    function enter()
      fresh, done = coroutine.create(print), coroutine.create(function() end)
      failed = coroutine.create(function() local _ <close> = setmetatable({}, {__close = function() print('closed') end}) error('boom', 0) end)
      coroutine.resume(done) coroutine.resume(failed)
      game.wait(2)
      coroutine.resume(fresh, 'hi') print(coroutine.status(done), coroutine.close(failed))
    end)",
                      2) == "hi|closed|dead\tfalse\tboom|");
}

BOOST_AUTO_TEST_CASE(saving_at_every_tick_grows_nothing) {
  Play play(
      "function enter() while true do xpcall(pcall, print, function() depth = #debug.traceback() game.wait() "
      "end) end end",
      {.libraries = {"debug"}});
  // The tick gains one digit.
  play.ticks(9800);
  const std::size_t size = play.game.snapshot().to_text().size();
  const int depth = play.game.top().get("depth").as<int>();
  for (int tick = 0; tick < rounds_here(2000); ++tick) {
    play.game.restore(play.game.snapshot());
    play.ticks(1);
  }
  BOOST_TEST(play.game.snapshot().to_text().size() == size + 1);
  BOOST_TEST(play.game.top().get("depth").as<int>() == depth);
}

BOOST_AUTO_TEST_CASE(penlight_works_as_modules) {
  Source source = source_of({{"game.json", R"({"libraries": ["io", "os", "debug"]})"}, {"main.lua", R"(
    local class, List, Set, OrderedMap = require 'pl.class', require 'pl.List', require 'pl.Set', require 'pl.OrderedMap'
    local Animal = class() function Animal:_init(n) self.n = n end
    local Dog = class(Animal) function Dog:__tostring() return 'dog' .. self.n end
    function enter()
      list, set, map = List(), Set(), OrderedMap()
      for i in List {3, 1, 2}:iter() do list:append(Dog(i)) set = set + Set {i} map:set('k' .. i, i) game.wait() end
      for key in map:iter() do print(key) game.wait() end
      print(list, Set.len(set), list[1]:is_a(Animal))
    end)"}});
  source.read = [own = source.read, system = Source::folder("/usr/share/lua/5.4").read](
                    const std::string& path) { return path.starts_with("pl/") ? system(path) : own(path); };
  BOOST_TEST(promised(source, 6) == "k3|k1|k2|{dog3,dog1,dog2}\t3\ttrue|");
}

BOOST_AUTO_TEST_CASE(what_cannot_be_saved_is_refused) {
  const auto refusal = [](const std::string& body, const Options& options = {}) {
    return error_of([&] { Play("function enter() " + body + " end", options).bytes(); });
  };
  BOOST_TEST(contains(refusal("spells = {1, {cast =\nload('return 1')}}"),
                      "main.spells[2].cast: it is a function that `load` made during play, at main.lua:2"));
  BOOST_TEST(
      contains(refusal("file = io.tmpfile()", {.libraries = {"io"}}), "main.file: it is a host object"));
  BOOST_TEST(
      contains(refusal("for _ in pairs {a = 1} do game.wait() end", {.native_order = true}), "traversal"));
  BOOST_TEST(refusal("game.transient('cache') cache = {load('return 1')}") == "");
  BOOST_TEST(promised("local made = load('local n = 0 return function() n = n + 1 return n end')() function "
                      "update() print(made()) end",
                      2) == "1|2|");
}

BOOST_AUTO_TEST_SUITE_END()
