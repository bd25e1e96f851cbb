#include "plan/resolve.hpp"

#include <fmt/format.h>
#include "graph/content.hpp"
#include "graph/expect.hpp"
#include "graph/path.hpp"
#include "plan/closures.hpp"
#include "plan/coroutines.hpp"
#include "plan/tables.hpp"

namespace moonstate::detail {
namespace {

/// Goes through all that the policy's parts lead to, and hands each node to the planner of its kind.
class Resolver {
 public:
  Resolver(Resolution& resolution, FunctionFinder& functions)
      : work_(resolution),
        document_(resolution.document),
        policy_(resolution.policy),
        functions_(functions) {}

  void run() {
    for (const Datum task : expect_list(document_, policy_.tasks, "`$tasks`")) coroutines_.plan_task(task);
    for (const Datum value : policy_.values) {
      if (is_cell(document_, value)) {
        closures_.reach_cell(value);
      } else {
        work_.start_at(value);
      }
    }
    while (!work_.unplanned.empty()) {
      const NodeId id = work_.unplanned.back();
      work_.unplanned.pop_back();
      plan_node(id);
    }
    tables_.spare_those_that_are_right();
    coroutines_.refuse_severed_cells();
  }

 private:
  void plan_node(NodeId id) {
    const auto keys = document_.keys(id);
    const bool is_there = policy_.is_opaque[id] || (keys.size() == 1 && keys[0] == Tag::opaque) ||
                          document_.has(id, Tag::refused);
    if (is_there && policy_.partners[id] != no_node)
      return work_.decide(id, Plan::Action::use, policy_.partners[id]);
    if (keys.empty() || !keys[0].is(Kind::tag)) return tables_.plan(id);
    if (document_.has(id, Tag::name)) return plan_permanent(id);
    if (document_.has(id, Tag::type)) return plan_host_object(id);
    if (document_.has(id, Tag::fn)) return closures_.plan(id);
    if (document_.has(id, Tag::native)) return closures_.plan_native(id);
    if (document_.has(id, Tag::thread) && work_.traits.code != nullptr) return coroutines_.plan(id);
    if (document_.is_table(id) && document_.has(id, Tag::host)) return plan_host_table(id);
    if (document_.is_table(id) && keys[0] == Tag::meta) return tables_.plan(id);
    fail_invalid("{} cannot be a value at {}",
                 keys[0] == Tag::refused ? "that" : tag_names.at(keys[0].bits()), work_.path_to(id));
  }

  void plan_permanent(NodeId id) {
    work_.decide(id, Plan::Action::use_permanent);
    if (work_.permanent(Datum::of_node(id)) == nullptr) refuse_name(id, Tag::name);
  }

  void plan_host_table(NodeId id) {
    const std::string_view name =
        expect_text(document_, document_.get(Datum::of_node(id), Tag::host), "`$host`");
    if (work_.traits.find_host_table(name) == nullptr) refuse_name(id, Tag::host);
    const bool is_changed = policy_.changes_host_tables && !work_.traits.is_external(name);
    work_.decide(id, is_changed ? Plan::Action::change_host_table : Plan::Action::use_host_table);
    if (is_changed) tables_.reach_entries(id);
  }

  void refuse_name(NodeId id, Tag tag) {
    const std::string_view name = document_.text_or_empty(document_.get(Datum::of_node(id), tag));
    if (name.starts_with("(external)."))
      return refuse_for_host(
          id, fmt::format("the save refers to {}, which this process does not have", spell_string(name)),
          "make it before the load");
    refuse_for_host(
        id,
        fmt::format("the save refers to {}, which is not among the host's functions and permanents",
                    spell(document_, document_.get(Datum::of_node(id), tag))),
        "bind it under that name");
  }

  void plan_host_object(NodeId id) {
    const Datum node = Datum::of_node(id);
    const Datum type = document_.get(node, Tag::type);
    NodeId partner = policy_.partners[id];
    if (partner != no_node && !same_scalar(document_, type, *policy_.existing,
                                           policy_.existing->get(Datum::of_node(partner), Tag::type)))
      partner = no_node;
    for (const Datum user_value : document_.items(id)) work_.start_at(user_value);
    if (!document_.has(id, Tag::data)) {
      if (partner == no_node) {
        const std::string path = work_.path_to(id);
        work_.plan.refusals.push_back(
            {Code::record_gone, path, "", 0,
             fmt::format("{} is an asset of the type {}, which the game's scripts no longer make", path,
                         spell(document_, type)),
             "keep it in the game's scripts"});
      }
      const bool has_user_values =
          partner != no_node && !(document_.items(id).empty() && policy_.existing->items(partner).empty());
      return work_.decide(id, has_user_values ? Plan::Action::fill_asset : Plan::Action::use, partner);
    }
    const bool is_right = partner != no_node && policy_.is_current &&
                          (work_.partner_of(id, Raw::userdata) != no_node || policy_.is_imported[id]) &&
                          (policy_.is_loaded || document_.items(id).empty()) &&
                          same_tree(document_, document_.get(node, Tag::data), *policy_.existing,
                                    policy_.existing->get(Datum::of_node(partner), Tag::data));
    work_.decide(id, is_right ? Plan::Action::use : Plan::Action::load_object, partner);
    if (!work_.traits.can_load_type(document_.text(type)))
      refuse_for_host(id,
                      fmt::format("the save holds an object of the host type {}, which is unknown here",
                                  spell(document_, type)),
                      "bind that type, with save hooks");
  }

  void refuse_for_host(NodeId id, const std::string& message, const char* fix) {
    if (host_refusals_.insert(message).second)
      work_.plan.refusals.push_back({Code::host_mismatch, work_.path_to(id), "", 0, message, fix});
  }

  Resolution& work_;
  const Graph& document_;
  const Policy& policy_;
  FunctionFinder& functions_;
  TablePlanner tables_{work_};
  ClosurePlanner closures_{work_, functions_};
  CoroutinePlanner coroutines_{work_, functions_, closures_};
  std::set<std::string> host_refusals_;
};

}  // namespace

Plan resolve(const Graph& document, const StateTraits& traits, FunctionFinder& functions,
             const Policy& policy) {
  Resolution resolution(document, traits, functions.terms(), policy);
  Resolver(resolution, functions).run();
  return std::move(resolution.plan);
}

void expect_no_refusals(const Plan& plan) {
  if (!plan.refusals.empty()) throw Error(plan.refusals);
}

}  // namespace moonstate::detail
