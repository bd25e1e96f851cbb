#include "plan/resolve.hpp"

#include <fmt/format.h>

#include <numeric>

#include "document/document.hpp"
#include "support/fake_state.hpp"

using namespace support;
using moonstate::StaleTasks;

namespace {

struct Resolved {
  Resolved(FakeState& state, const std::string& members, StaleTasks stale_tasks = StaleTasks::fail)
      : document(graph_of(R"("states": [{"name": "main", )" + members + "}]")),
        functions(document, &state.catalog, {stale_tasks}) {
    const Datum saved = state_nodes(document)[0];
    plan = resolve(document, state, functions,
                   {.values = {document.get(saved, "globals")}, .tasks = document.get(saved, Tag::tasks)});
  }

  std::string refusals() const {
    std::set<std::string> lines;
    for (const auto& problem : plan.refusals)
      lines.insert(fmt::format("{} {};", name_of(problem.code), problem.path));
    return std::accumulate(lines.begin(), lines.end(), std::string());
  }

  Graph document;
  FunctionFinder functions;
  Plan plan;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(plan_tests)

BOOST_AUTO_TEST_CASE(a_plan_spares_a_partner_that_is_right_and_overwrites_another) {
  const Graph boot = graph_of(R"("value": [{"volume": 5}, {"volume": 5}])");
  const Graph saved = graph_of(R"("value": [{"volume": 5}, {"volume": 2}, {}])");
  const auto item = [](const Graph& graph, std::size_t at) {
    return graph.items(graph.get(graph.root, "value").node())[at].node();
  };
  Origins origins;
  origins.objects.assign(boot.size(), {1, Raw::table});
  Policy policy{.values = {saved.get(saved.root, "value")}, .existing = &boot, .origins = &origins};
  for (const std::size_t at : {0U, 1U}) policy.partners.set(item(saved, at), item(boot, at));
  FunctionFinder functions(saved, nullptr, {});
  const Plan plan = resolve(saved, {}, functions, policy);
  BOOST_TEST((plan.actions[item(saved, 0)] == Plan::Action::use));
  BOOST_TEST((plan.actions[item(saved, 1)] == Plan::Action::overwrite_table));
  BOOST_TEST((plan.actions[item(saved, 2)] == Plan::Action::make_table));
}

BOOST_AUTO_TEST_CASE(a_plan_has_every_problem_at_once) {
  FakeState state({{"f", 1}, {"f", 2}, {"g", 3, 0, {{"n", false}}}});
  const Resolved resolved(state, R"("globals": {
      "a": {"$fn": "main.lua:gone", "$code": "0"}, "b": {"$fn": "main.lua:f", "$code": "0"},
      "c": {"$fn": "main.lua:g", "$code": "0"}, "f": {"$name": "rumble"}, "g": {"$type": "Entity", "$data": 1}})");
  BOOST_TEST(resolved.refusals() ==
             "function_ambiguous main.b;function_gone main.a;host_mismatch main.f;host_mismatch main.g;"
             "upvalue_missing main.c;");
}

BOOST_AUTO_TEST_CASE(the_terms_decide_about_a_stale_task) {
  FakeState state({{"f", 1, 0xa}});
  state.permanents = {{"wait", {}, [](lua_State*) { return 0; }}};
  const auto task_in = [](const char* shape) {
    return fmt::format(
        R"("globals": {{}}, "$tasks": [{{"ticks": 1, "start": [{{"$id": 1, "$fn": "main.lua:f", "$code": "0"}}],
        "thread": {{"$thread": "suspended", "$frames": [{{"function": {{"$ref": 1}}, "at": 7, "code": "{:0>16}",
        "registers": [1]}}, {{"function": {{"$name": "wait"}}}}]}}}}])",
        shape);
  };
  BOOST_TEST(Resolved(state, task_in("a")).plan.waiting_tasks.size() == 1U);
  BOOST_TEST(Resolved(state, task_in("b")).refusals() == "task_stale main.<tasks>[1];");
  const Resolved restarted(state, task_in("b"), StaleTasks::restart);
  BOOST_TEST((restarted.plan.refusals.empty() && restarted.plan.restarting_tasks.size() == 1U));
  BOOST_TEST(restarted.plan.report.restarted.size() == 1U);
}

BOOST_AUTO_TEST_SUITE_END()
