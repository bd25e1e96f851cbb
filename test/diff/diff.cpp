#include <sstream>

#include "support/plain_lua.hpp"
#include "support/play.hpp"
#include "support/random_values.hpp"

using namespace moonstate;
using namespace support;

namespace {

/// What `edit` does to the table `t`.
std::string changes_by(const std::string& setup, const std::string& edit, const DiffOptions& options = {}) {
  return render(diff(value_of(setup + " return t"), value_of(setup + " " + edit + " return t"), options));
}

std::string shown(const Snapshot& snapshot, std::string_view path = {}) {
  std::ostringstream out;
  show(out, snapshot, path);
  return out.str();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(diff_tests)

BOOST_AUTO_TEST_CASE(it_sees_kinds_aliases_and_metatables) {
  BOOST_TEST(changes_by("t = {n = 3}", "t.n = 3.0") == "value.n: 3 -> 3.0\n");
  BOOST_TEST(changes_by("t = {a = {1}, b = {1}}", "t.b = t.a") == "value.b: {1} -> <same as value.a>\n");
  BOOST_TEST(changes_by("t = setmetatable({}, {k = 1})", "getmetatable(t).k = 2") ==
             "value.<metatable>.k: 1 -> 2\n");
  BOOST_TEST(changes_by("t = {list = {{hp = 1}, {hp = 2}}} t.aim = t.list[1]", "t.aim = t.list[2]") ==
             "value.aim: <same as value.list[1]> -> <same as value.list[2]>\n");
  BOOST_TEST(changes_by("k = {} t = {[k] = 1, [{2}] = 2}", "t[k] = 5") == "value[<key 1>]: 1 -> 5\n");
}

BOOST_AUTO_TEST_CASE(one_insertion_is_one_change) {
  for (const std::string item : {"{id = i, hp = 1}", "{name = 'n' .. i}", "{x = i}", "i", "i % 3"}) {
    const std::string setup =
        "function item(i) return " + item + " end t = {} for i = 1, 5000 do t[i] = item(i) end";
    const std::string report = changes_by(setup, "table.insert(t, 2500, item(-1))");
    BOOST_TEST(std::ranges::count(report, '\n') == 1, item << ": " << report.substr(0, 200));
    BOOST_TEST(contains(report, "added"));
  }
  BOOST_TEST(changes_by("t = {{id = 1}, {id = 2}, {id = 3}}", "table.insert(t, 1, table.remove(t))") ==
             "value[1]: moved from position 3\n");
}

BOOST_AUTO_TEST_CASE(ignored_paths_and_tolerance) {
  const std::string setup = "t = {list = {{hp = 1, timer = 1}}, timer = 1, x = 1.0}";
  const std::string edit = "t.list[1] = {hp = 2, timer = 2} t.timer = 2 t.x = 1.01";
  BOOST_TEST(changes_by(setup, edit, {{"value.list[*].hp", "**.timer"}}) == "value.x: 1.0 -> 1.01\n");
  BOOST_TEST(changes_by(setup, edit, {{"value.list", "value.timer"}, 0.1}) == "");
}

BOOST_AUTO_TEST_CASE(a_million_deep_ends) {
  const std::string report =
      changes_by("t = {} last = t for i = 1, 1000000 do last.next = {} last = last.next end last.next = t",
                 "last.x = 1");
  BOOST_TEST(contains(report, ".next.x: added 1"));
  BOOST_TEST(report.size() < 400U);
}

BOOST_AUTO_TEST_CASE(any_single_change_is_reported_at_its_path) {
  const PlainLua lua;
  lua.run(std::string(random_values) + R"(
    function tree(depth, path, leaves)
      local t, is_list = {}, math.random(2) == 1
      for i = 1, math.random(1, 5) do
        local key = is_list and i or ({"id", "name", "a", "b", "c"})[i]
        local step = path .. (is_list and "[" .. i .. "]" or "." .. key)
        if depth > 0 and math.random(2) == 1 then t[key] = tree(depth - 1, step, leaves)
        else t[key], leaves[#leaves + 1] = math.random(3), {t, key, step} end
      end
      return t
    end)");
  for (int seed = 1; seed <= 500; ++seed) {
    const Snapshot graph = lua.capture(fmt::format("return build({}, 1)", seed));
    BOOST_TEST_REQUIRE(render(diff(graph, Snapshot::from_bytes(graph.to_bytes()))) == "", "seed " << seed);
    const Snapshot before = lua.capture("leaves = {} t = tree(4, 'value', leaves) return t");
    const auto changes =
        diff(before, lua.capture("leaf = leaves[math.random(#leaves)] leaf[1][leaf[2]] = 9 return t"));
    BOOST_TEST_REQUIRE(changes.size() == 1U, render(changes));
    BOOST_TEST_REQUIRE(lua.holds("leaf[3] == '" + changes[0].path + "'"));
  }
}

BOOST_AUTO_TEST_CASE(it_sees_upvalues_modules_and_where_tasks_wait) {
  Play play(Files{{"main.lua", R"(local lib = require 'lib.m'
      function enter() local n = 0 bump = {function() n = n + 1 end} game.wait(1) bump[1]() lib.x = 2 game.wait(1) end)"},
                  {"lib/m.lua", "return {x = 1}"}});
  const Snapshot before = play.game.snapshot();
  play.ticks(1);
  const std::string report = render(diff(before, play.game.snapshot()));
  for (const char* line :
       {"main.bump[1].<upvalue n>: 0 -> 1", "main.<lib.m>.x: 1 -> 2", ".at: ", "<tick>: 0 -> 1"})
    BOOST_TEST(contains(report, line));
}

BOOST_AUTO_TEST_CASE(reports_are_cut_and_keep_text_as_text) {
  const auto changes = diff(value_of("return {}"), value_of("return {a = '<b>|`@x', b = 2, c = 3}"));
  BOOST_TEST(contains(render(changes, {.max_changes = 1}), "... and 2 more"));
  BOOST_TEST(contains(render(changes, {.format = RenderOptions::Format::markdown}), "`` \"<b>\\|`@x\" ``"));
  BOOST_TEST(nlohmann::json::parse(render(changes, {.format = RenderOptions::Format::json}))["count"] == 3);
}

BOOST_AUTO_TEST_CASE(show_lists_each_value_once) {
  const Snapshot snapshot = value_of(
      "local t = {party = {{hp = 3}}, log = ('x'):rep(999), none = {}} t.lead = t.party[1] return t");
  BOOST_TEST(contains(shown(snapshot), "value.lead = <same as value.party[1]>\n"));
  BOOST_TEST(contains(shown(snapshot), "value.none = {}\nvalue.party[1].hp = 3\n"));
  BOOST_TEST(shown(snapshot, "value.lead") == "value.lead.hp = 3\n");
  BOOST_TEST(contains(error_of([&] { shown(snapshot, "value.praty"); }), "did you mean 'party'"));
  BOOST_TEST(sizes(snapshot).at(1).path == "value.log");
  BOOST_TEST(nlohmann::json::parse(extract(snapshot, "value.party").to_text())["value"][0]["hp"] == 3);
}

BOOST_AUTO_TEST_SUITE_END()
