#include <moonstate/detail/lua.hpp>

#include "support/play.hpp"

using namespace moonstate;
using namespace support;

BOOST_AUTO_TEST_SUITE(script_tests)

BOOST_AUTO_TEST_CASE(next_gives_the_following_key_from_anywhere_while_keys_come_and_go) {
  const std::string script = R"(
    t = {}
    for i = 1, 80 do t[("k%03d"):format(2 * i)] = i end
    local function after(key)
      local least
      for other in pairs(t) do if other > key and (not least or other < least) then least = other end end
      return least
    end
    function update()
      local wrong = 0
      for _ = 1, 20 do
        local key = after(("k%03d"):format(math.random(150)))
        next(t)
        if key and next(t, key) ~= after(key) then wrong = wrong + 1 end
        for first in pairs(t) do if first ~= after("") then wrong = wrong + 1 end break end
        next(t, (next(t)))
        t[("k%03d"):format(math.random(2, 160) // 2 * 2)] = nil
      end
      t[("k%03d"):format(game.tick() * 20 + 1)] = true
      print(wrong)
    end)";
  BOOST_TEST(promised(script, 4) == "0|0|0|0|");
}

BOOST_AUTO_TEST_CASE(only_a_loop_that_always_leaves_stops_at_its_first_key) {
  const std::string script = R"(
    local t = { a = 1, b = 2, c = 3 }
    local function first_even() for k, v in pairs(t) do if v % 2 == 0 then return k end end end
    local function skipping() for k, v in pairs(t) do if v < 3 then goto on end do return k end ::on:: end end
    local function either() for k, v in pairs(t) do if v == 1 then v = 0 else return k end end end
    local function breaking() local last for k, v in pairs(t) do last = k if v == 2 then break end end return last end
    function enter()
      print(first_even(), skipping(), either(), breaking())
      local kept = next(t)
      if kept then print(kept, next(t) or 0, next({}) or 0, next(t) and 1, next(t) == nil, not next({ [false] = 1 })) end
      local box = next(t) or { key = 1 }
      for k in pairs(t) do game.wait() print(k, box) break end
    end)";
  BOOST_TEST(promised(script, 1) == "b\tc\tb\tb|a\ta\t0\t1\tfalse\ttrue|a\ta|");
}

BOOST_AUTO_TEST_CASE(next_sees_a_key_that_the_host_adds_with_lua_rawseti) {
  Options options;
  options.on_new_state = [](lua_State* L) {
    lua_register(L, "put", [](lua_State* inner) {
      lua_rawseti(inner, 1, luaL_checkinteger(inner, 2));
      return 0;
    });
  };
  Play play(R"(
    local waiting = {}
    for id = 1000, 1127 do waiting["job " .. id] = true end
    for round = 1, 40 do
      local key = next(waiting)
      waiting[key] = nil
      if key == 7 then print(round) end
      if round % 12 == 0 then put(waiting, 7, true) end
    end)",
            options);
  BOOST_TEST(play.ticks(0) == "13|25|37|");
}

BOOST_AUTO_TEST_SUITE_END()
