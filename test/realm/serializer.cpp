#include "support/plain_lua.hpp"
#include "support/play.hpp"
#include "support/random_values.hpp"
#include "support/unknown_layout.hpp"

using namespace moonstate;
using namespace support;

BOOST_AUTO_TEST_SUITE(realm_tests)

BOOST_AUTO_TEST_CASE(the_collector_keeps_up_with_a_loop_of_restores) {
  const Snapshot saved = value_of("local t = {} for i = 1, 500 do t[i] = {i} end return t");
  for (const bool knows_layout : {true, false}) {
    std::optional<UnknownLayout> unknown;
    if (!knows_layout) unknown.emplace();
    const PlainLua lua;
    for (int round = 0; round < 200; ++round, lua_pop(lua.L, 1)) restore(lua.L, saved);
    BOOST_TEST(lua_gc(lua.L, LUA_GCCOUNT) < 1000);
  }
}

BOOST_AUTO_TEST_CASE(a_chain_of_weak_keys_is_kept_whole) {
  const PlainLua lua;
  lua.restore_as(
      "t",
      lua.capture(R"(local keys, a, b = {}, setmetatable({}, {__mode = 'k'}), setmetatable({}, {__mode = 'k'})
    for i = 300, 1, -1 do keys[i] = {i} end
    for i = 2, 300 do (i % 2 == 0 and a or b)[keys[i - 1]] = keys[i] end
    return {a = a, b = b, head = keys[1]})"));
  BOOST_TEST(
      lua.holds("(function(at) while t.a[at] or t.b[at] do at = t.a[at] or t.b[at] end return at[1] "
                "end)(t.head) == 300"));
}

BOOST_AUTO_TEST_CASE(globals_go_back_into_their_own_table) {
  const PlainLua lua;
  lua.run(
      "local p = {} for k, v in pairs(_G) do p[k] = v end score, me = 5, {env = _G, say = print} return p, "
      "_G");
  const Snapshot saved = capture_globals(lua.L, 2, 1);
  lua.run("score, junk = 6, true");
  restore_globals(lua.L, saved, -1, -2);
  BOOST_TEST(lua_gettop(lua.L) == 2);
  BOOST_TEST(lua.holds("score == 5 and junk == nil and me.env == _G and me.say == print and string ~= nil"));
}

BOOST_AUTO_TEST_CASE(tables_of_one_shape_work_as_any_other) {
  const PlainLua lua;
  lua.restore_as("all", lua.capture("local all = {} for i = 1, 50 do all[i] = {i, a = i, b = {}, c = 'c', "
                                    "__index = {x = i}, [('k'):rep(i // 25 * 50)] = 1} end return all"));
  BOOST_TEST(lua.holds(R"((function()
    collectgarbage()
    for i, t in ipairs(all) do
      t.a, t.b = nil, t.a
      for key = 1, 20 do t['new' .. key] = key end
      assert(t[1] == i and t.a == nil and t.b == i and t.c == 'c' and t.new1 == 1 and setmetatable({}, t).x == i and t[('k'):rep(i // 25 * 50)])
    end
    return #all == 50 end)())"));
}

BOOST_AUTO_TEST_CASE(what_has_no_name_is_refused_with_its_path) {
  BOOST_TEST(
      contains(error_of([] { value_of("return {spells = {1, {cast = print}}}"); }), "value.spells[2].cast"));
  BOOST_TEST(contains(error_of([] { value_of("return {io.stdout}"); }), "userdata"));
}

BOOST_AUTO_TEST_CASE(weak_tables_keep_what_something_else_holds) {
  const PlainLua lua;
  lua.restore_as("t", lua.capture(R"(collectgarbage('stop') local kept, second, lost = {}, {}, {}
    return {kept, keys = setmetatable({[second] = 2, [kept] = second, [lost] = {lost}}, {__mode = 'k'}), values = setmetatable({{}, kept, 's'}, {__mode = 'v'})})"));
  BOOST_TEST(
      lua.holds("t.keys[t.keys[t[1]]] == 2 and not next(t.keys, next(t.keys, (next(t.keys)))) and "
                "t.values[1] == nil and t.values[2] == t[1] and t.values[3] == 's'"));
}

BOOST_AUTO_TEST_CASE(the_public_api_gives_the_same_bytes_where_the_layout_is_unknown) {
  const PlainLua lua;
  lua.run(random_values);
  for (int seed = 1; seed <= 60; ++seed) {
    const std::string code = fmt::format("return build({}, 1)", seed);
    const std::string direct = lua.capture(code).to_text();
    const UnknownLayout unknown;
    BOOST_TEST_REQUIRE(lua.capture(code).to_text() == direct);
  }
  const UnknownLayout unknown;
  Play play("function update() for k in pairs {b = 1, a = 1} do print(k) end end");
  BOOST_TEST(play.ticks(1) == "a|b|");
  BOOST_TEST(contains(error_of([&] { play.bytes(); }), "lays out its objects in an unknown way"));
}

BOOST_AUTO_TEST_SUITE_END()
