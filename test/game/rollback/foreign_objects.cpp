#include <moonstate/detail/lua.hpp>

#include "support/play.hpp"

using namespace moonstate;
using namespace support;

namespace {

int buffers_finalized = 0;

void push_buffer(lua_State* L) {
  *static_cast<int*>(lua_newuserdatauv(L, sizeof(int), 0)) = 0;
  luaL_newmetatable(L, "Buffer");
  lua_pushcfunction(L, [](lua_State*) {
    ++buffers_finalized;
    return 0;
  });
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);
}

/// A C library whose one function changes the userdata that it keeps, or drops it.
void open_buffers(lua_State* L) {
  push_buffer(L);
  const auto work = [](lua_State* inner) {
    if (lua_toboolean(inner, 1) == 0)
      return ++*static_cast<int*>(lua_touserdata(inner, lua_upvalueindex(1))), 0;
    lua_copy(inner, 1, lua_upvalueindex(1));
    return 0;
  };
  lua_pushcclosure(L, work, 1);
  lua_setglobal(L, "work");
}

}  // namespace

BOOST_AUTO_TEST_SUITE(game_tests)

BOOST_AUTO_TEST_CASE(a_rollback_never_revives_a_userdata_of_a_c_library) {
  for (const char* change : {"work()", "work(true) collectgarbage()"}) {
    buffers_finalized = 0;
    {
      Play play(fmt::format("function update(tick) if tick == 2 then {} end end", change),
                {.on_new_state = open_buffers});
      const Checkpoint start = play.game.checkpoint();
      play.ticks(1);
      play.game.rollback(start);
      play.ticks(2);
      BOOST_TEST(contains(error_of([&] { play.game.rollback(start); }), "userdata with a finalizer"));
      BOOST_TEST(play.game.current_tick() == 2);
    }
    BOOST_TEST(buffers_finalized == 1);
  }
}

BOOST_AUTO_TEST_SUITE_END()
