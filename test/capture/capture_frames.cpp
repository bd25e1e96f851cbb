#include <boost/test/unit_test.hpp>

#include "support/play.hpp"

using namespace support;

BOOST_AUTO_TEST_SUITE(capture_tests)

BOOST_AUTO_TEST_CASE(a_task_is_saved_inside_each_kind_of_metamethod) {
  BOOST_TEST(promised(R"(local meta = {}
    local function slow(value) return function() game.wait() return value end end
    for name, value in pairs {index = 7, add = 1, unm = 2, band = 3, shl = 4, len = 5, concat = 'c', eq = true, lt = true, le = false, call = 6} do
      meta['__' .. name] = slow(value)
    end
    function meta.__newindex(t, k, v) game.wait() rawset(t, k, v) end
    function enter()
      local a, b = setmetatable({}, meta), setmetatable({}, meta)
      print(10 + a.x * 2, {a + 1, -a, n = 1 & a} and 'made', a << 1, #a, 'x' .. 1 .. a .. 'y' .. b)
      a[1], b.k = 'one', a == b
      print(a[1], b.k, a < b, a <= b, a > 1, a())
    end)",
                      20) == "24\tmade\t4\t5\tx1c|one\ttrue\ttrue\tfalse\ttrue\t6|");
}

BOOST_AUTO_TEST_CASE(a_task_is_saved_inside_close_handlers) {
  BOOST_TEST(promised(R"(local function guard(name)
      return setmetatable({}, {__close = function(_, why) game.wait() print(name, why) end})
    end
    local function give(...) local a <close>, b = guard 'a', 2 local c <close> = guard 'c' return b, ... end
    function enter()
      do local x <close> = guard 'x' local y <close> = guard 'y' end
      print(give(3, nil, 5))
      for _ in next, {1}, nil, guard 'loop' do break end
      print(pcall(function() local p <close> = guard 'p' local q <close> = guard 'q' error('oh', 0) end))
    end)",
                      8) == "y\tnil|x\tnil|c\tnil|a\tnil|2\t3\tnil\t5|loop\tnil|q\toh|p\toh|false\toh|");
}

BOOST_AUTO_TEST_SUITE_END()
