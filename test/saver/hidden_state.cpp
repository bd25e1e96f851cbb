#include <random>

#include "support/notes.hpp"
#include "support/own_engine.hpp"
#include "support/patch.hpp"

using namespace moonstate;
using namespace support;

namespace {

int count_in_upvalue(lua_State* L) {
  if (!lua_isnone(L, 1)) lua_copy(L, 1, lua_upvalueindex(1));
  lua_pushvalue(L, lua_upvalueindex(1));
  return 1;
}

int twice(lua_State* L) {
  lua_pushinteger(L, 2 * lua_tointeger(L, 1));
  return 1;
}

int change_bytes(lua_State* L) {
  auto* number = static_cast<lua_Integer*>(lua_touserdata(L, 1));
  *number = luaL_optinteger(L, 2, *number);
  lua_pushinteger(L, *number);
  return 1;
}

int take_reference(lua_State* L) {
  lua_pushinteger(L, luaL_ref(L, LUA_REGISTRYINDEX));
  return 1;
}

int open_maths(lua_State* L) {
  luaL_newmetatable(L, "maths.Vector");
  lua_newtable(L);
  lua_pushcfunction(L, twice);
  lua_setfield(L, -2, "twice");
  return 1;
}

const char early_key = 0;
const char late_key = 0;

/// An engine that has something in each place that the C API can reach.
void bind_places(lua_State* L) {
  lua_pushinteger(L, 0);
  lua_pushcclosure(L, count_in_upvalue, 1);
  lua_setglobal(L, "c_number");
  lua_pushliteral(L, "");
  lua_pushcclosure(L, count_in_upvalue, 1);
  lua_setglobal(L, "c_text");
  lua_newtable(L);
  lua_pushcclosure(L, count_in_upvalue, 1);
  lua_setglobal(L, "c_table");
  *static_cast<lua_Integer*>(lua_newuserdatauv(L, sizeof(lua_Integer), 2)) = 0;
  lua_newtable(L);
  lua_setiuservalue(L, -2, 1);
  lua_newtable(L);
  lua_setmetatable(L, -2);
  lua_setglobal(L, "box");
  lua_newtable(L);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &early_key);
  for (const auto& [name, key] : {std::pair("EARLY", &early_key), {"LATE", &late_key}}) {
    lua_pushlightuserdata(L, const_cast<char*>(key));
    lua_setglobal(L, name);
  }
  lua_register(L, "bytes", change_bytes);
  lua_register(L, "ref", take_reference);
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
  lua_pushcfunction(L, open_maths);
  lua_setfield(L, -2, "maths");
  lua_pop(L, 1);
  BOOST_TEST_REQUIRE(luaL_dostring(L, R"(local registry = debug.getregistry()
    function R() return registry end
    registry.handlers, registry.level, registry.title, BASE_REF = {}, 0, '', ref({})
    local now, pending = 0, {}
    timer = {set = function(n) now = n end, get = function() return now end, pending = function() return pending end})") ==
                     LUA_OK);
}

const Files places_game = {
    {"main.lua", "local game = require '@moonstate/game' BOOT_REF = ref({}) R().of_boot = {}"}};

struct Place {
  const char* set;
  const char* get;
  bool is_refused = false;
};

constexpr std::array places = {
    Place{"R().level = N", "R().level"},
    Place{"R().fresh = {N}", "(R().fresh or {})[1]"},
    Place{"R().handlers.on = function() return N end", "R().handlers.on and R().handlers.on()"},
    Place{"R().of_boot.n = N", "R().of_boot.n"},
    Place{"R()[BASE_REF].n = N", "R()[BASE_REF].n"},
    Place{"R()[BOOT_REF].n = N", "R()[BOOT_REF].n"},
    Place{"R()[EARLY].n = N", "R()[EARLY].n"},
    Place{"timer.set(N)", "timer.get()"},
    Place{"timer.pending()[1] = N", "timer.pending()[1]"},
    Place{"c_number(N)", "c_number()"},
    Place{"c_table().n = N", "c_table().n"},
    Place{"debug.getuservalue(box, 1).n = N", "debug.getuservalue(box, 1).n"},
    Place{"debug.setuservalue(box, N, 2)", "(debug.getuservalue(box, 2))"},
    Place{"getmetatable(box).n = N", "getmetatable(box).n"},
    Place{"getmetatable(io.stdout).__index.n = N", "io.stdout.n"},
    Place{"debug.setmetatable(true, {n = N})", "(getmetatable(true) or {}).n"},
    Place{"require('maths').n = require('maths').twice(N)", "require('maths').n"},
    Place{"require('maths') R()['maths.Vector'].n = N", "require('maths') and R()['maths.Vector'].n"},
    Place{"bytes(box, N)", "bytes(box)", true},
    Place{"R().title = N", "R().title", true},
    Place{"c_text({N})", "c_text()", true},
    Place{"PLAY_REF = ref({N})", "PLAY_REF", true},
    Place{"R()[LATE] = {N}", "R()[LATE]", true},
    Place{"debug.setmetatable(box, {n = N})", "getmetatable(box).n", true},
};

}  // namespace

BOOST_AUTO_TEST_SUITE(saver_tests)

BOOST_AUTO_TEST_CASE(state_in_any_place_that_c_can_reach_comes_back_or_is_refused) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    std::mt19937 dice(seed);
    std::string changes, probe;
    bool is_refused = false;
    for (unsigned count = seed < places.size() ? 1 : 4; count > 0; --count) {
      const Place& place = places.at(seed < places.size() ? seed : dice() % places.size());
      changes += "do local N = " + std::to_string(1 + dice() % 99) + " + offset " + place.set + " end ";
      is_refused = is_refused || place.is_refused;
    }
    for (const Place& place : places) probe += std::string("say(") + place.get + ") ";
    BOOST_TEST_INFO_SCOPE(changes);
    // Its functions must be of a file.
    Files files = places_game;
    files["main.lua"] += " function change(offset) " + changes + " end";
    OwnEngine saving(files, {.bind = bind_places});
    BOOST_TEST_REQUIRE(saving.run("change(0)").empty());
    std::optional<Snapshot> save;
    const std::string error = error_of([&] { save = saving.save(); });
    BOOST_TEST_REQUIRE(error.empty() != is_refused, error);
    if (!save) continue;
    const std::string expected = saving.run(probe);
    saving.run("change(100)");
    OwnEngine fresh(files, {.bind = bind_places});
    for (OwnEngine* loading : {&fresh, &saving}) {
      BOOST_TEST(loading->saver->restore(*save).lines().empty());
      BOOST_TEST(loading->run(probe) == expected);
    }
  }
}

BOOST_AUTO_TEST_CASE(references_that_the_engine_saves_itself_lead_to_the_loaded_objects) {
  const Files files = {{"main.lua", "function play() hero = {hp = 3} number = ref(hero) end"}};
  const OwnEngine::Setup setup{.options = {.references = References::saved}, .bind = bind_places};
  OwnEngine saving(files, setup), fresh(files, setup);
  saving.run("play()");
  const Snapshot save = saving.save();
  for (OwnEngine* loading : {&fresh, &saving}) {
    loading->saver->restore(save);
    BOOST_TEST(loading->run("say(R()[number] == hero, ref({}) == number + 1)") == "true true|");
  }
}

BOOST_AUTO_TEST_CASE(saved_references_refuse_a_patch_that_gives_boots_numbers_to_other_things) {
  const OwnEngine::Setup setup{.options = {.references = References::saved}, .bind = bind_places};
  const auto after = [&](const std::string& script) {
    const Files files = {{"main.lua", script}};
    OwnEngine old(version_of(files, false), setup), patched(version_of(files, true), setup);
    const std::string error = error_of([&] { patched.saver->restore(old.save()); });
    return error.empty() ? patched.run("R()[BASE_REF + 1]()") : error;
  };
  const std::string bell = " ref(function() say 'ding' end) ",
                    death = " ref(function() error 'game over' end) ";
  const std::array scripts = {"«" + bell + death + "¦" + death + bell + "»", "«¦" + death + "»" + bell,
                              bell + "«¦" + death + "»"};
  for (const std::string& script : scripts)
    BOOST_TEST(contains(after(script), "boot no longer puts the same in"));
  BOOST_TEST(after("local n = 2 ref(function() say(«'ding'¦'ding', n») end)" + death) == "ding 2|");
}

BOOST_AUTO_TEST_CASE(any_number_of_boots_references_keeps_the_promise) {
  for (const References references : {References::refuse, References::saved}) {
    for (int count = 1; count <= 6; ++count) {
      const Files files = {{"main.lua", "for _ = 1, " + std::to_string(count) +
                                            " do ref(function() end) end function update() say(1) end"}};
      BOOST_TEST(promised_by_saver(files, 1, {.options = {.references = references}, .bind = bind_places}) ==
                 "1|");
    }
  }
}

BOOST_AUTO_TEST_CASE(a_weak_table_of_the_registry_leads_to_the_loaded_objects) {
  const auto bind = [](lua_State* L) {
    bind_places(L);
    Note::bind(L);
    luaL_dostring(L, R"(R().cache = setmetatable({}, {__mode = 'v'})
      function find(id) local found = R().cache[id] or note(id) R().cache[id] = found return found end)");
  };
  const Files files = {{"main.lua", R"(hero = find 'hero'
    function update() wolf = wolf or find 'wolf' R().cache[LATE] = wolf say(hero == find 'hero', wolf == find 'wolf') end)"}};
  BOOST_TEST(promised_by_saver(files, 2, {.options = {.userdata = {Note::hooks()}}, .bind = bind}) ==
             "true true|true true|");
}

BOOST_AUTO_TEST_CASE(an_entity_that_only_a_patched_boot_makes_needs_a_migration) {
  lua_Integer entities = 0;
  const auto bind = [&](lua_State* L) {
    entities = 0;
    Note::bind(L);
    lua_pushlightuserdata(L, &entities);
    const auto spawn = [](lua_State* inner) {
      lua_pushinteger(inner, ++*static_cast<lua_Integer*>(lua_touserdata(inner, lua_upvalueindex(1))));
      Note::push(inner, lua_tostring(inner, -1));
      return 1;
    };
    lua_pushcclosure(L, spawn, 1);
    lua_setglobal(L, "spawn");
  };
  const OwnEngine::Setup setup{
      .options = {.userdata = {Note::hooks()},
                  .save_host = [&] { return nlohmann::json(entities); },
                  .load_host = [&](const nlohmann::json& data) { data.get_to(entities); }},
      .bind = bind};
  const Snapshot save = OwnEngine({{"main.lua", "hero = spawn()"}}, setup).save();
  BOOST_TEST(OwnEngine({{"main.lua", "sign = note 'inn' hero = spawn()"}}, setup)
                 .saver->restore(save)
                 .problems.empty());
  Files files = {{"main.lua", "dog = spawn() hero = spawn()"}};
  BOOST_TEST(
      contains(error_of([&] { OwnEngine(files, setup).saver->restore(save); }), "main.dog is a new Note"));
  files.insert({{"game.json", R"({"version": 2})"},
                {"migrations/2.lua", "return function(globals) globals.dog = spawn() end"}});
  OwnEngine migrated(files, setup);
  migrated.saver->restore(save);
  BOOST_TEST(migrated.run("say(hero:read(), (dog:read()))") == "1 2|");
}

BOOST_AUTO_TEST_CASE(a_failed_load_leaves_the_hidden_places_as_they_were) {
  Files files = places_game;
  OwnEngine old(files, {.bind = bind_places});
  old.run("R().level = 1 c_number(1) timer.set(1)");
  files.insert(
      {{"game.json", R"({"version": 2})"}, {"migrations/2.lua", "return function() error('no') end"}});
  OwnEngine patched(files, {.bind = bind_places});
  patched.run("R().level = 2 c_number(2) timer.set(2)");
  BOOST_TEST(contains(error_of([&] { patched.saver->restore(old.save()); }), "no"));
  BOOST_TEST(patched.run("say(R().level, c_number(), timer.get())") == "2 2 2|");
}

BOOST_AUTO_TEST_CASE(externals_are_never_saved_and_no_load_changes_them) {
  const Files files = {{"main.lua", R"(local log = {} app = {settings = {}, title = 'a'} gold = 0
    function log_of() return log end
    require('@moonstate/game').external('app.settings', 'app.title', log, 'box', 'timer'))"}};
  OwnEngine saving(files, {.bind = bind_places}), fresh(files, {.bind = bind_places});
  saving.run(
      "gold, app.settings.word, app.title, menu = 5, 'secret', 'secret', {app.settings, log_of()} "
      "log_of()[1] = 'secret' bytes(box, 1) timer.set(1)");
  const Snapshot save = saving.save();
  BOOST_TEST(!contains(save.to_text(), "secret"));
  fresh.run("app.settings.word, app.title, log_of()[1] = 'own', 'b', 'line' timer.set(2)");
  fresh.saver->restore(save);
  BOOST_TEST(fresh.run("say(gold, app.settings.word, app.title, log_of()[1], menu[1] == app.settings, "
                       "menu[2] == log_of(), timer.get())") == "5 own b line true true 2|");
}

BOOST_AUTO_TEST_CASE(a_table_is_not_finalized_once_its_saved_copy_owns_the_resource) {
  OwnEngine engine(Files{{"main.lua",
                          "File = {__gc = function(file) say('closed', file.n) end} function open(n) return "
                          "setmetatable({n = n}, File) end"}});
  engine.run("first = open(1)");
  const Snapshot save = engine.save();
  engine.run("first.at = 7 second = open(2)");
  engine.saver->restore(save);
  BOOST_TEST(engine.run("collectgarbage()") == "closed 2|");
  BOOST_TEST(engine.run("first = nil collectgarbage()") == "closed 1|");
}

BOOST_AUTO_TEST_SUITE_END()
