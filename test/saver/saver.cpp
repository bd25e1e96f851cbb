#include <boost/test/unit_test.hpp>

#include "support/notes.hpp"
#include "support/own_engine.hpp"
#include "support/patch.hpp"
#include "support/scratch.hpp"

using namespace moonstate;
using namespace support;

namespace {

Files only(const std::string& script) { return {{"main.lua", script}}; }

int finish_twice(lua_State* L, int status, lua_KContext context) {
  lua_pushinteger(L, status == LUA_YIELD || status == LUA_OK ? context : -context);
  return lua_gettop(L);
}

/// `nap(x)` yields with a continuation; `guard(handler, f)` calls with one.
void bind_continuations(lua_State* state) {
  lua_register(state, "nap", [](lua_State* L) { return lua_yieldk(L, 0, 7, finish_twice); });
  lua_register(state, "guard",
               [](lua_State* L) { return finish_twice(L, lua_pcallk(L, 0, 2, 1, 8, finish_twice), 8); });
}

}  // namespace

BOOST_AUTO_TEST_SUITE(saver_tests)

BOOST_AUTO_TEST_CASE(an_engines_state_keeps_the_promise_on_either_allocator) {
  const Files files = {{"main.lua", R"(local items = require 'items'
    local count, seen = 0, setmetatable({}, {__mode = 'k'})
    world, owners = {math.random(1000)}, {}
    math.randomseed(os.time(), tonumber(('%p'):format({}):sub(3), 16))
    world[2] = math.random(1000)
    local story = coroutine.wrap(function()
      for _, item in ipairs(items) do
        say(xpcall(function() wait() error('lost ' .. item.id) end, string.upper))
      end
      for word in ('a b c'):gmatch('%a') do say(word, require('late').next()) wait() end
      utf8 = nil
      while true do wait() end
    end)
    function update()
      count = count + 1
      items[1].wear, world[count + 2] = count, math.random(1000)
      owners[setmetatable({count}, count % 2 == 0 and {__gc = type} or nil)] = count
      seen[items[count % 2 + 1]] = count
      story()
      say(utf8 ~= nil)
    end)"},
                       {"items.lua", "return {{id = 'axe'}, {id = 'bow'}}"},
                       {"late.lua", "local n = 0 return {next = function() n = n + 1 return n end}"}};
  for (const auto new_state : {&luaL_newstate, &Saver::new_state})
    BOOST_TEST(promised_by_saver(files, 6, {.new_state = new_state}) ==
               "true|false DATA/MAIN.LUA:8: LOST AXE|true|false DATA/MAIN.LUA:8: LOST BOW|a 1|true|b "
               "2|true|c 3|true|false|");
}

BOOST_AUTO_TEST_CASE(a_patch_reaches_an_engines_state) {
  const Files files = {{"main.lua", R"(dofile_config = load('return 1')() require 'config' «¦require 'mod'»
    local task = coroutine.wrap(function() local n = 1 wait() «¦n = n * 10» say(n, WAGE, late.«old¦new»()) end)
    function update() late = require 'late' task() end)"},
                       {"config.lua", "WAGE = «2¦3»"},
                       {"mod.lua", "return true"},
                       {"late.lua",
                        "local n = 5 local M = {} function M.old() n = n + 1 return n end "
                        "«¦function M.new() return M.old() + n end» return M"}};
  OwnEngine old(version_of(files, false));
  old.run("update() late.old()");
  OwnEngine patched(version_of(files, true));
  const LoadReport report = patched.saver->restore(old.save());
  BOOST_TEST((report.patch && report.patch->added == std::set<std::string>{"mod.lua"}));
  BOOST_TEST(!patched.saver->restore(patched.save()).patch.has_value());
  BOOST_TEST(patched.ticks(1) == "10 3 14|");
}

BOOST_AUTO_TEST_CASE(a_refusal_or_a_failed_migration_changes_nothing) {
  Files files = {{"main.lua", "local items = require 'items' function update() held = items[1] end"},
                 {"items.lua", "return {{id = '«axe¦bow»'}}"},
                 {"game.json", R"({"version": «1¦2»})"}};
  OwnEngine old(version_of(files, false));
  old.ticks(1);
  OwnEngine patched(version_of(files, true));
  patched.ticks(1);
  const std::string before = patched.save().to_text();
  Code code{};
  BOOST_TEST(contains(error_of([&] { patched.saver->restore(old.save()); }, &code), "main.held"));
  BOOST_TEST((code == Code::record_gone && patched.save().to_text() == before));

  files["migrations/2.lua"] =
      "return function(g) string.odd, g.new = 1, 1 error(require('@moonstate/game').missing(g.held)) end";
  OwnEngine migrating(version_of(files, true));
  migrating.ticks(1);
  const std::string playing = migrating.save().to_text();
  BOOST_TEST(contains(error_of([&] { migrating.saver->restore(old.save()); }), R"(items[id = "axe"])"));
  BOOST_TEST(migrating.save().to_text() == playing);
}

BOOST_AUTO_TEST_CASE(a_boot_that_does_not_repeat_loads_as_saved) {
  const Files drawn = only("map = {math.random(1 << 40)}");
  OwnEngine first(drawn);
  OwnEngine second(drawn);
  BOOST_TEST(second.saver->restore(first.save()).lines().empty());
  BOOST_TEST(second.run("say(map[1])") == first.run("say(map[1])"));
  const Files seeded = only("math.randomseed(4) map = {math.random(9)}");
  BOOST_TEST(OwnEngine(seeded).saver->restore(OwnEngine(seeded).save()).lines().empty());

  const Files files = {{"main.lua", "require 'where'"}, {"where.lua", "return {tostring(_G)}"}};
  OwnEngine one(files);
  BOOST_TEST(contains(OwnEngine(files).saver->restore(one.save()).noted.at(0), "has left other data"));
}

BOOST_AUTO_TEST_CASE(continuations_need_their_names) {
  const Files files = only(R"(update = coroutine.wrap(function()
    say(nap('x')) say(select(2, guard(string.upper, function() wait() return 1, 2, 3 end)))
    say(select(2, guard(string.upper, function() pcall(wait) error('e', 0) end))) wait() end))");
  OwnEngine::Setup setup{.bind = bind_continuations};
  OwnEngine nameless(files, setup);
  nameless.ticks(1);
  BOOST_TEST(contains(error_of([&] { nameless.save(); }), "Saver::continuation"));
  setup.before_boot = [](Saver& saver) { saver.continuation("twice", finish_twice); };
  BOOST_TEST(promised_by_saver(files, 4, setup) == "x 7|1 2 8|E -8|");
  OwnEngine named(files, setup);
  named.ticks(1);
  BOOST_TEST(contains(error_of([&] { nameless.saver->restore(named.save()); }), "\"twice\""));
}

BOOST_AUTO_TEST_CASE(a_wait_in_a_traversal_needs_ordered_pairs) {
  const Files files = only(R"(update = coroutine.wrap(function()
    local t = {} for i = 1, 4 do t[{i}] = i end
    for _, i in pairs(t) do say(i) wait() end end))");
  OwnEngine native(files);
  native.ticks(1);
  BOOST_TEST(contains(error_of([&] { native.save(); }), "ordered_pairs"));
  BOOST_TEST(promised_by_saver(files, 4, {.options = {.ordered_pairs = true}}) == "1|2|3|4|");
}

BOOST_AUTO_TEST_CASE(what_the_engine_holds_is_saved_or_refused) {
  const auto bind = [](lua_State* state) {
    lua_register(state, "ref", [](lua_State* L) {
      lua_pushinteger(L, luaL_ref(L, LUA_REGISTRYINDEX));
      return 1;
    });
  };
  const Files files = only(R"(local id do local n, self = 0, {}
    id = ref(function() n, self.m = n + 1, (self.m or 0) + 2 say(n, self.m) end) end
    function update() debug.getregistry()[id]() end)");
  BOOST_TEST(promised_by_saver(files, 2, {.bind = bind}) == "1 2|2 4|");
  OwnEngine engine(files, {.bind = bind});
  engine.run("local co = coroutine.create(wait) coroutine.resume(co) ref(co)");
  BOOST_TEST(contains(error_of([&] { engine.save(); }), "push_kept"));
}

BOOST_AUTO_TEST_CASE(a_file_may_run_for_each_entity) {
  const Files files = {{"main.lua", R"(all = {}
    function update() all[#all + 1] = search('npc')() for _, npc in ipairs(all) do npc() end end)"},
                       {"npc.lua", "local n = 0 return function() n = n + 1 say(n) end"}};
  BOOST_TEST(promised_by_saver(files, 3) == "1|2|1|3|2|1|");
  OwnEngine engine(files);
  engine.run("function odd() end", "@data/npc.lua");
  BOOST_TEST(contains(error_of([&] { engine.save(); }), "npc.lua does not compile to it"));
  engine.run("function odd() end", "@elsewhere.lua");
  BOOST_TEST(contains(error_of([&] { engine.save(); }), "no file of"));
}

BOOST_AUTO_TEST_CASE(hooks_save_userdata_and_one_that_throws_loses_nothing) {
  const Files files = only(R"(notes = {note 'a'}
    function update() local n = note(#notes) n:pin(notes) notes[#notes + 1] = n
      diary:write(diary:read() .. #notes) say(diary:read(), select(2, notes[2]:read()) == notes) end)");
  const OwnEngine::Setup setup{.options = {.userdata = {Note::hooks()}}, .bind = Note::bind};
  BOOST_TEST(promised_by_saver(files, 2, setup) == "base2 true|base23 true|");
  {
    OwnEngine engine(files, setup);
    engine.run("update() notes[1]:write 'bad'");
    const Snapshot bad = engine.save();
    engine.run("update() notes[1]:write 'good'");
    const std::string before = engine.save().to_text();
    BOOST_TEST(contains(error_of([&] { engine.saver->restore(bad); }),
                        "main.notes[1]: the load hook of Note: no such"));
    BOOST_TEST(engine.save().to_text() == before);
  }
  BOOST_TEST(Note::alive == 0);
}

BOOST_AUTO_TEST_CASE(our_allocator_gives_checkpoints_across_loads) {
  const Files files =
      only("t = {note 'a'} function update() t[#t + 1] = {} t[1]:write(#t) say(#t, math.random(9) > 0) end");
  BOOST_TEST(contains(error_of([&] { OwnEngine(only("")).saver->checkpoint(); }), "new_state"));
  {
    OwnEngine engine(
        files, {.options = {.userdata = {Note::hooks()}}, .bind = Note::bind, .new_state = Saver::new_state});
    const Snapshot start = engine.save();
    engine.ticks(1);
    const auto then = engine.saver->checkpoint();
    const std::string text = engine.save().to_text();
    for (int round = 0; round < 3; ++round) {
      BOOST_TEST(engine.ticks(1) == "3 true|");
      engine.saver->restore(start);
      engine.run("collectgarbage()");
      engine.saver->rollback(then);
      BOOST_TEST(engine.save().to_text() == text);
    }
    const Scratch folder;
    engine.saver->save_in_background(Slots(folder.path()), "auto").get();
    BOOST_TEST(Slots(folder.path()).load("auto").to_text() == text);
  }
  BOOST_TEST(Note::alive == 0);
}

BOOST_AUTO_TEST_CASE(one_value_keeps_its_class_and_leaves_the_globals) {
  const Files files = only(R"(Hero = {} Hero.__index = Hero function Hero:hit() say(«1¦2» * self.hp) end
    function make() return setmetatable({hp = 4, env = _ENV}, Hero) end)");
  OwnEngine old(version_of(files, false));
  old.run("gold = 1 hero = make()");
  lua_getglobal(old.L, "hero");
  const Snapshot value = Snapshot::from_bytes(old.saver->capture(-1).to_bytes());
  BOOST_TEST(lua_gettop(old.L) == 1);
  OwnEngine patched(version_of(files, true));
  patched.run("gold = 9");
  patched.saver->restore_value(value);
  lua_setglobal(patched.L, "hero");
  BOOST_TEST(patched.run("hero:hit() say(gold, hero.env == _G)") == "8|9 true|");
}

BOOST_AUTO_TEST_CASE(calls_out_of_order_and_a_closed_state_are_errors) {
  const auto too_early = [](Saver& saver) {
    BOOST_TEST(contains(error_of([&] { saver.capture(); }), "before `end_boot`"));
  };
  OwnEngine engine(only("task = coroutine.wrap(function() pcall(wait) say 'on' end) task()"),
                   {.before_boot = too_early});
  const Snapshot save = engine.save();
  BOOST_TEST(contains(error_of([&] { engine.saver->end_boot(); }), "already"));
  BOOST_TEST(contains(error_of([&] { engine.saver->begin_load(save); }), "before the scripts load"));
  BOOST_TEST(contains(error_of([&] { engine.saver->capture(3); }), "no value"));
  engine.saver->restore(save);
  engine.saver.reset();
  BOOST_TEST(engine.run("collectgarbage() task()") == "on|");

  OwnEngine closed(only(""));
  closed.close();
  BOOST_TEST(contains(error_of([&] { closed.save(); }), "has been closed"));
}

BOOST_AUTO_TEST_CASE(a_save_that_a_coroutine_asks_for_is_made_when_the_engine_is_at_rest) {
  const Scratch folder;
  OwnEngine engine({{"main.lua", R"(game = require '@moonstate/game'
    update = coroutine.wrap(function() for n = 1, 9 do say(n) if n < 3 then game.save('s' .. n, nil, {background = n == 2}) end wait() end end))"}},
                   {.options = {.saves = folder / "saves"}});
  engine.ticks(1);
  BOOST_TEST(engine.saver->serve().at(0).error.empty());
  engine.ticks(1);
  BOOST_TEST(engine.saver->serve(true).at(0).slot == "s2");
  BOOST_TEST(engine.run("say(#game.slots()) game.load('s1') game.load('none')") == "2|");
  BOOST_TEST(contains(engine.saver->serve().at(1).error, "none"));
  BOOST_TEST(engine.ticks(1) == "2|");
}

BOOST_AUTO_TEST_SUITE_END()
