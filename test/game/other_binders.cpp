#include <boost/test/unit_test.hpp>

#include "support/notes.hpp"
#include "support/patch.hpp"

using namespace moonstate;
using namespace support;

namespace {

Options with_notes(UserdataType type = Note::hooks()) {
  return {.on_new_state = Note::bind, .userdata = {std::move(type)}};
}

/// Removes its entity from the world when it goes.
struct Owned {
  int id;
  std::shared_ptr<void> guard;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(game_tests)

BOOST_AUTO_TEST_CASE(userdata_with_hooks_is_saved_and_rolled_back) {
  const std::string script = R"(local first = note 'a' by_note = {[first] = 1}
    game.spawn(function() local own = first while true do game.wait() print(own:read(), by_note[own]) end end)
    function update(tick) first:write(tick) first:pin {tick} diary:write(tick) by_note[note 'x'] = tick
      for key in pairs(by_note) do if key ~= first and tick > 1 then by_note[key] = nil end end collectgarbage() end)";
  BOOST_TEST(promised(script, 2, with_notes()) == "a\t1|1\t1|");
  {
    Play play(script, with_notes());
    play.ticks(1);
    const Checkpoint then = play.game.checkpoint();
    const std::string saved = play.game.snapshot().to_text();
    for (int round = 0; round < 3; ++round) {
      BOOST_TEST(play.ticks(2) == "1\t1|2\t1|");
      play.game.rollback(then);
      BOOST_TEST(play.game.snapshot().to_text() == saved);
    }
    play.game.top().execute("diary:write 'bad'");
    const Checkpoint bad = play.game.checkpoint();
    play.ticks(1);
    const std::string before = play.bytes();
    BOOST_TEST(contains(error_of([&] { play.game.rollback(bad); }), "no such note"));
    BOOST_TEST(play.bytes() == before);
  }
  BOOST_TEST(Note::alive == 0);
}

BOOST_AUTO_TEST_CASE(assets_go_by_their_paths_and_other_userdata_is_refused_with_its_type) {
  const Files files = {
      {"main.lua",
       "local art = require 'lib.art' function update() print(held and held:read()) held = art.hero end"},
      {"lib/art.lua", "return {«¦sky = note 'sky',» hero = note '«old¦new»'}"}};
  const Options options = with_notes(UserdataType::asset("Note"));
  Play old(version_of(files, false), options);
  old.ticks(1);
  old.game.rollback(old.game.checkpoint());
  Play patched(version_of(files, true), options);
  patched.load(old.bytes());
  BOOST_TEST(patched.ticks(1) == "new|");
  old.game.top().execute("late = note 'x'");
  BOOST_TEST(contains(error_of([&] { old.bytes(); }), "main.late: it is an asset of the type Note"));
  BOOST_TEST(contains(error_of([] { Play("n = note ''", {.on_new_state = Note::bind}).bytes(); }),
                      "main.n: it is a host object that has no name (of the type \"Note\")"));
}

BOOST_AUTO_TEST_CASE(a_userdata_of_the_base_that_play_has_changed_refuses_the_save_unless_it_is_external) {
  const std::string script = "diary:write 'boot' function update() diary:write 'played' end";
  Play play(script, {.on_new_state = Note::bind});
  play.load(play.bytes());
  play.ticks(1);
  BOOST_TEST(contains(error_of([&] { play.bytes(); }), "cannot save diary: it is a userdata of the base"));
  BOOST_TEST(contains(error_of([&] { play.game.checksum(); }), "game.external(\"diary\")"));
  Play external("game.external 'diary' " + script, {.on_new_state = Note::bind});
  external.ticks(1);
  BOOST_TEST(external.load(external.bytes()).problems.empty());
}

BOOST_AUTO_TEST_CASE(a_binders_own_entries_in_the_base_block_no_save) {
  const auto bind = [](lua_State* L) {
    luaL_dostring(L, "Class = {hooks = {function() end}}");
    lua_getglobal(L, "Class");
    lua_pushinteger(L, 1);
    lua_pushcclosure(L, lua_error, 1);
    lua_rawsetp(L, -2, L);
  };
  BOOST_TEST(promised("function update(tick) Class.n = tick print(Class.n) end", 2, {.on_new_state = bind}) ==
             "1|2|");
}

BOOST_AUTO_TEST_CASE(the_host_hears_of_each_state_that_ends_or_is_restored) {
  std::string heard;
  {
    Play play("", {.on_new_state = [&](lua_State*) { heard += "new "; },
                   .on_state_ending = [&](lua_State*) { heard += "ending "; },
                   .on_state_restored = [&](lua_State*) { heard += "restored "; }});
    play.load(play.bytes());
    BOOST_TEST(std::exchange(heard, "") == "new new ending restored ");
    const Checkpoint then = play.game.checkpoint();
    play.game.rollback(then);
    BOOST_TEST(std::exchange(heard, "") == "ending restored ");
  }
  BOOST_TEST(heard == "ending ");
}

BOOST_AUTO_TEST_CASE(old_destructors_cannot_delete_from_the_loaded_world) {
  std::set<int> world;
  const auto own = [&](int id) { return Owned{id, {nullptr, [&world, id](void*) { world.erase(id); }}}; };
  Options options{.save_host = [&] { return nlohmann::json(world); },
                  .load_host = [&](const nlohmann::json& ids) { world = ids.get<std::set<int>>(); }};
  options.bindings.function("spawn", [&](int id) { return world.insert(id), own(id); })
      .type<Owned>("Owned")
      .saved([](const Owned& entity) { return entity.id; },
             [&](const nlohmann::json& id) { return own(id); });
  Play play("function enter() hero = spawn(1) end", options);
  play.load(play.bytes());
  BOOST_TEST(world.contains(1));
  std::optional<Checkpoint> then = play.game.checkpoint();
  play.load(play.bytes());
  then.reset();
  BOOST_TEST(world.contains(1));
  then = play.game.checkpoint();
  play.load(play.bytes());
  play.game.rollback(*then);
  BOOST_TEST(world.contains(1));
}

BOOST_AUTO_TEST_CASE(kept_callbacks_outlast_loads) {
  Game* game = nullptr;
  Options options;
  options.bindings.function(
      "on", [&](const std::string& key, const Handle& callback) { game->keep(key, callback); });
  const std::string script = R"(on('boot', function() print 'boot' end) on('gone', print)
    function update() local n = 0 on('hit', function() n = n + 1 print(n) end) end)";
  Play first(script, options);
  game = &first.game;
  first.ticks(1);
  game->call(game->kept("hit"));
  game->keep("gone", {});
  const std::string saved = first.bytes();
  Play second(script, options);
  game = &second.game;
  second.load(saved);
  BOOST_TEST(second.bytes() == saved);
  for (const char* key : {"hit", "boot"}) game->call(game->kept(key));
  BOOST_TEST(second.printed == "2|boot|");
  BOOST_TEST(!game->kept("gone").is_valid());

  lua_State* L = game->top().push_globals("main");
  BOOST_TEST(lua_getfield(L, -1, "update") == LUA_TFUNCTION);
  BOOST_TEST(Handle::at(L, -1).is_valid());
  lua_pop(L, 2);
}

BOOST_AUTO_TEST_CASE(a_resimulation_is_muted_but_for_its_errors) {
  Play play("function update(tick) print(tick) assert(tick ~= 2, 'late') end");
  play.game.resimulate([&] {
    BOOST_TEST(play.game.is_repeating());
    BOOST_TEST(play.ticks(1).empty());
    BOOST_TEST(contains(error_of([&] { play.ticks(1); }), "late"));
  });
  BOOST_TEST(play.ticks(1) == "3|");
}

BOOST_AUTO_TEST_SUITE_END()
