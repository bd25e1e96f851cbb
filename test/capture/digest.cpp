#include "support/play.hpp"
#include "support/random_values.hpp"

using namespace moonstate;
using namespace support;

BOOST_AUTO_TEST_SUITE(capture_tests)

BOOST_AUTO_TEST_CASE(a_checksum_of_any_graph_outlasts_a_load_and_sees_any_change_of_it) {
  const std::string script = std::string(random_values) + R"(
    function make(seed) x = build(seed, seed) end
    function bump() x.serial = -x.serial end)";
  Play play(script);
  Play twin(script);
  for (int seed = 0; seed < 60; ++seed) {
    play.game.emit("make", {seed});
    twin.load(play.bytes());
    const std::uint64_t sum = play.game.checksum();
    BOOST_TEST_REQUIRE(twin.game.checksum() == sum);
    twin.game.emit("bump");
    BOOST_TEST_REQUIRE(twin.game.checksum() != sum);
  }
}

BOOST_AUTO_TEST_CASE(a_checksum_sees_what_moves_between_entries_objects_and_cells) {
  const std::string script = R"(
    function enter()
      a, b = {}, {}
      local function pair() local n = 0 return function() return n end, function(x) n = x end end
      get1, set1 = pair()
      get2, set2 = pair()
      thread = coroutine.wrap(function(x) while true do x = coroutine.yield(x) end end)
    end)";
  const std::vector<std::string> changes = {"",
                                            "a.x, a.y = 1, 2",
                                            "a.x, a.y = 2, 1",
                                            "a.x, b.y = 1, 2",
                                            "b.x, b.y = 1, 2",
                                            "a[1], a[2] = 1.5, -1.5",
                                            "a[1], a[2] = -1.5, 1.5",
                                            "a.x, a.y = a, b",
                                            "a.x, a.y = b, a",
                                            "a.x, b.x = b, a",
                                            "a.x, b.x = a, b",
                                            "a[a], a[b] = 1, 2",
                                            "a[a], a[b] = 2, 1",
                                            "a[a], a[b] = a, b",
                                            "a[a], a[b] = b, a",
                                            "setmetatable(a, b)",
                                            "setmetatable(b, a)",
                                            "a.x = print",
                                            "a.x = type",
                                            "a[print], a[type] = 1, 2",
                                            "a[print], a[type] = 2, 1",
                                            "a.x = true",
                                            "a.x = false",
                                            "a.x = ('x'):rep(50)",
                                            "a.x = ('x'):rep(49) .. 'y'",
                                            "set1(1)",
                                            "set2(1)",
                                            "set1(a)",
                                            "get1, get2 = get2, get1",
                                            "thread(1)",
                                            "thread(2)",
                                            "thread(a)"};
  std::set<std::uint64_t> sums;
  for (const std::string& change : changes) {
    Play play(script);
    play.game.top().execute(change);
    BOOST_TEST(sums.insert(play.game.checksum()).second, change);
  }
}

BOOST_AUTO_TEST_CASE(a_checksum_fails_where_a_save_would) {
  Play play("function enter() bag = {load 'return 1'} end");
  BOOST_TEST(contains(error_of([&] { play.game.checksum(); }), "cannot save main.bag[1]"));
}

BOOST_AUTO_TEST_SUITE_END()
