#include <random>

#include "support/own_engine.hpp"

using namespace moonstate;
using namespace support;

namespace {

/// How often each body that the engine has made has been freed.
std::vector<int> body_frees;

int new_counted_body(lua_State* L) {
  *static_cast<std::size_t*>(lua_newuserdatauv(L, sizeof(std::size_t), 0)) = body_frees.size();
  body_frees.push_back(0);
  luaL_setmetatable(L, "Body");
  return 1;
}

int& frees_of_body(lua_State* L) { return body_frees.at(*static_cast<std::size_t*>(lua_touserdata(L, 1))); }

void bind_counted_bodies(lua_State* L) {
  luaL_newmetatable(L, "Body");
  lua_pushcfunction(L, [](lua_State* inner) { return 0 * ++frees_of_body(inner); });
  lua_setfield(L, -2, "__gc");
  lua_pop(L, 1);
  lua_register(L, "new_body", new_counted_body);
  lua_register(L, "frees_of", [](lua_State* inner) {
    lua_pushinteger(inner, frees_of_body(inner));
    return 1;
  });
}

}  // namespace

BOOST_AUTO_TEST_SUITE(saver_tests)

BOOST_AUTO_TEST_CASE(any_mix_of_loads_and_rollbacks_finalizes_each_userdata_once) {
  const Files files = {{"main.lua", R"(
    bodies = { new_body() }
    function update() bodies[math.random(4)] = new_body() end
    function check() for _, body in pairs(bodies) do assert(frees_of(body) == 0, "a freed body is in play") end end)"}};
  const UserdataType body = UserdataType::saved(
      "Body", [](lua_State*, int) { return nlohmann::json(1); },
      [](lua_State* L, const nlohmann::json&) { new_counted_body(L); });
  for (unsigned seed = 0; seed < 60; ++seed) {
    body_frees.clear();
    {
      OwnEngine engine(
          files,
          {.options = {.userdata = {body}}, .bind = bind_counted_bodies, .new_state = Saver::new_state});
      std::mt19937 random(seed);
      std::vector<Snapshot> saves = {engine.save()};
      std::vector<Saver::Checkpoint> checkpoints = {engine.saver->checkpoint()};
      for (int step = 0; step < 25; ++step) {
        switch (random() % 7) {
          case 0: saves.push_back(engine.save()); break;
          case 1: engine.saver->restore(saves[random() % saves.size()]); break;
          case 2: checkpoints.push_back(engine.saver->checkpoint()); break;
          case 3: engine.saver->rollback(checkpoints[random() % checkpoints.size()]); break;
          case 4: lua_gc(engine.L, random() % 2 == 0 ? LUA_GCCOLLECT : LUA_GCSTEP, 1); break;
          default: engine.ticks(2);
        }
        BOOST_TEST_REQUIRE(engine.run("check()") == "", "seed " << seed << ", step " << step);
      }
    }
    BOOST_TEST_REQUIRE(std::ranges::count(body_frees, 1) == std::ssize(body_frees), "seed " << seed);
  }
}

BOOST_AUTO_TEST_SUITE_END()
