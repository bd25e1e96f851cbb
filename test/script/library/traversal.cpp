#include "support/play.hpp"

using namespace moonstate;
using namespace support;

BOOST_AUTO_TEST_SUITE(script_tests)

BOOST_AUTO_TEST_CASE(only_a_for_gets_another_iterator_than_next) {
  BOOST_TEST(promised(R"(local t = {1, a = 2}
    local function forward(x) return pairs(x) end
    local proxy = setmetatable({}, {__pairs = function() return pairs(t) end})
    local function check(step, state) assert(step == next and state == t) return step, state end
    function enter()
      check(forward(t)) check(pairs(proxy)) check(select(2, pcall(pairs, t)))
      for k in check(pairs(t)) do for j in forward(proxy) do print(k, j) game.wait() end end
    end)",
                      4) == "1\t1|1\ta|a\t1|a\ta|");
}

BOOST_AUTO_TEST_CASE(next_gives_the_first_key_of_a_table_that_is_being_drained) {
  BOOST_TEST(Play(R"(local t, steps = {}, 0
    local function add() t[math.random(2) == 1 and 'k' .. math.random(900) or math.random(-300, 300)] = true end
    for _ = 1, 400 do add() end
    while next(t) do
      for first in pairs(t) do assert(next(t) == first) break end
      t[next(t)], steps = nil, steps + 1
      if math.random(25) == 1 then add() end
      if math.random(90) == 1 then rawset(t, -math.random(), true) collectgarbage() end
    end
    print(steps > 300))")
                 .ticks(0) == "true|");
}

BOOST_AUTO_TEST_CASE(pairs_gives_a_record_the_order_that_next_does) {
  BOOST_TEST(Play(R"(local letters = {'', 'a', 'b', '\0', '\255', 'aa'}
    for round = 1, 2000 do
      local t = setmetatable({}, round % 3 == 0 and {} or nil)
      for _ = 1, math.random(40) do t[letters[math.random(6)] .. letters[math.random(6)]] = true end
      local last
      for key in pairs(t) do
        assert(key == next(t, last))
        last = key
        if math.random(4) == 1 then t[next(t, key) or key] = nil end
      end
      assert(next(t, last) == nil)
    end
    print 'done')")
                 .ticks(0) == "done|");
}

BOOST_AUTO_TEST_SUITE_END()
