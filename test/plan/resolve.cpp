#include <numeric>

#include "plan/policies.hpp"
#include "support/fake_state.hpp"

using namespace support;
using moonstate::StaleTasks;

namespace {

struct Resolved {
  Resolved(FakeState& state, const std::string& members, StaleTasks stale_tasks = StaleTasks::fail)
      : document(graph_of(R"("states": [{"name": "main", "shared": {}, )" + members + "}]")),
        saved(document.items(document.get(document.root, "states").node())[0]),
        plan(resolve(document, state, &state.boot(),
                     policy_for_load(document, saved, state.boot(), {stale_tasks}))) {}

  NodeId global(std::string_view name) const {
    return document.get(document.get(saved, "globals"), name).node();
  }
  static std::string list(const std::vector<moonstate::Problem>& problems) {
    std::set<std::string> lines;
    for (const auto& problem : problems)
      lines.insert(fmt::format("{} {};", name_of(problem.code), problem.path));
    return std::accumulate(lines.begin(), lines.end(), std::string());
  }

  Graph document;
  Datum saved;
  Plan plan;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(plan_tests)

BOOST_AUTO_TEST_CASE(a_plan_says_what_becomes_of_each_table) {
  FakeState state(
      R"("m": {"items": [{"id": "bow"}, {"id": "axe"}]}, "globals": {"options": {"volume": 5}}, "shared": {})");
  const Resolved resolved(state, R"("globals": {"bag": {}, "options": {"volume": 2},
      "held": {"$boot": ["m", "items", {"id": "axe"}], "$cleared": ["edge"]}})");
  const Plan& plan = resolved.plan;
  BOOST_TEST(plan.refusals.empty());
  BOOST_TEST((plan.actions[resolved.global("bag")] == Plan::Action::make_table));
  BOOST_TEST((plan.actions[resolved.global("options")] == Plan::Action::merge_table));
  BOOST_TEST(plan.partners[resolved.global("options")] == state.at("(globals)", {"options"}));
  BOOST_TEST((plan.actions[resolved.global("held")] == Plan::Action::change_table));
  BOOST_TEST(plan.partners[resolved.global("held")] ==
             state.boot().graph().items(state.at("m", {"items"}))[1].node());
  BOOST_TEST(plan.removals.at(resolved.global("held")).keys.size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_plan_has_every_problem_at_once) {
  FakeState state(R"("m": {"items": [{"a": 1}, {"a": 1}]}, "globals": {}, "shared": {})",
                  {{"f", 1}, {"f", 2}, {"g", 3, 0, {{"n", false}}}});
  const Resolved resolved(state, R"("$changes": {"old": {"$boot": "old", "x": 1}}, "globals": {
      "a": {"$fn": "main.lua:gone", "$code": "0"}, "b": {"$fn": "main.lua:f", "$code": "0"}, "c": {"$fn": "main.lua:g", "$code": "0"},
      "d": {"$boot": ["m", "nothing"]}, "e": {"$boot": ["m", "items", {"item": 3, "match": "0"}]},
      "f": {"$name": "rumble"}, "g": {"$type": "Entity", "$data": 1}})");
  BOOST_TEST(Resolved::list(resolved.plan.refusals) ==
             "function_ambiguous main.b;function_gone main.a;host_mismatch main.f;host_mismatch main.g;"
             "record_ambiguous main.e;record_gone main.d;upvalue_missing main.c;");
  BOOST_TEST(Resolved::list(resolved.plan.report.problems) == "change_dropped main.<old>;");
}

BOOST_AUTO_TEST_CASE(the_policy_decides_about_a_stale_task) {
  FakeState state(R"("globals": {}, "shared": {})", {{"f", 1, 0xa}});
  state.permanents = {{"wait", {}, [](lua_State*) { return 0; }}};
  const auto task_in = [](const char* shape) {
    return fmt::format(
        R"("globals": {{}}, "$tasks": [{{"ticks": 1, "start": [{{"$id": 1, "$fn": "main.lua:f", "$code": "0"}}],
        "thread": {{"$thread": "suspended", "$frames": [{{"function": {{"$ref": 1}}, "at": 7, "code": "{:0>16}", "registers": [1]}},
        {{"function": {{"$name": "wait"}}}}]}}}}])",
        shape);
  };
  BOOST_TEST(Resolved(state, task_in("a")).plan.waiting_tasks.size() == 1U);
  BOOST_TEST(Resolved::list(Resolved(state, task_in("b")).plan.refusals) == "task_stale main.<tasks>[1];");
  const Resolved restarted(state, task_in("b"), StaleTasks::restart);
  BOOST_TEST((restarted.plan.refusals.empty() && restarted.plan.restarting_tasks.size() == 1U));
  BOOST_TEST(restarted.plan.report.restarted.size() == 1U);
}

BOOST_AUTO_TEST_SUITE_END()
