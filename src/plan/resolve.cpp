#include "graph/expect.hpp"
#include "plan/content.hpp"
#include "plan/coroutines.hpp"
#include "plan/table_functions.hpp"
#include "upgrade/identity/shortcuts.hpp"

namespace moonstate::detail {
namespace {

/// Goes through all that the policy's parts lead to, and hands each node to the planner of its kind.
class Resolver {
 public:
  explicit Resolver(Resolution& resolution)
      : work_(resolution), document_(resolution.document), policy_(resolution.policy) {}

  void run() {
    for (const Policy::Given& given : policy_.given) take_as_given(given);
    if (policy_.transfer != nullptr) read_transfer(*policy_.transfer);
    if (work_.names) read_aliases(policy_.aliases, *work_.names, false);
    table_functions_.find_renamed_classes();
    tables_.pair_owned_tables(table_functions_.tables_without_methods());
    table_functions_.plan();
    for (const Datum task : expect_list(document_, policy_.tasks, "`$tasks`")) coroutines_.plan_task(task);
    for (const Datum value : policy_.values) work_.start_at(value);
    if (!policy_.changes.is_nil()) {
      for (const Datum change : document_.values(expect_table(document_, policy_.changes, "`$changes`")))
        plan_change(change);
    }
    for (const Datum table : expect_list(document_, policy_.reshaped, "`reshaped`")) {
      if (work_.find_boot(expect_table(document_, table, "an item of `reshaped`"), Raw::table).node !=
          no_node)
        work_.start_at(table);
    }
    for (const NodeId id : filled_) reach_contents(id);
    while (!work_.unplanned.empty()) {
      const NodeId id = work_.unplanned.back();
      work_.unplanned.pop_back();
      plan_node(id);
    }
    // A menu leaves most of what it was lent as it was.
    std::erase_if(work_.plan.starts, [&](NodeId id) {
      if (work_.plan.actions[id] == Plan::Action::overwrite_table && tables_.is_as_partner(id))
        work_.decide(id, Plan::Action::use);
      return work_.plan.actions[id] == Plan::Action::use;
    });
    for (const NodeId id : ambiguous_changes_) settle_ambiguous_change(id);
    closures_.report_unused_locals();
    coroutines_.refuse_severed_cells();
    std::map<NodeId, Problem> lost_methods = tables_.take_lost_methods();
    if (policy_.untouched != nullptr) plan_content(work_, lost_methods);
    for (auto& entry : lost_methods) report_dropped(work_.plan.report, std::move(entry.second));
  }

 private:
  void take_as_given(const Policy::Given& given) {
    if (work_.plan.actions[given.saved] != Plan::Action::none) return;
    work_.decide(given.saved, given.action, given.partner);
    if (given.action != Plan::Action::use && given.action != Plan::Action::use_cell)
      filled_.push_back(given.saved);
  }

  void reach_contents(NodeId id) {
    work_.plan.starts.push_back(id);
    if (work_.plan.actions[id] != Plan::Action::fill_cell) return tables_.reach_entries(id);
    work_.reach(document_.get(Datum::of_node(id), Tag::cell));
  }

  /// Has a transfer's names lead to the receiver's objects, and its records be the receiver's own.
  void read_transfer(const Transfer& transfer) {
    NameReader& names = work_.names.value();
    // The present serves for what this state has required only during play.
    for (const Datum aliases : {transfer.boot_aliases, transfer.aliases}) read_aliases(aliases, names, true);
    if (!transfer.boot_names.empty()) follow_boot_names(transfer, names);
    const Graph& present = work_.baseline->graph();
    for (const Transfer::Record& record : transfer.records) {
      const NodeId own = names.find(record.name).node;
      if (own == no_node || !present.is_table(own) ||
          have_different_ids(document_, Datum::of_node(record.node), present, Datum::of_node(own)))
        continue;
      take_as_given(
          {record.node, own, record.overwrites ? Plan::Action::overwrite_table : Plan::Action::use});
    }
  }

  void follow_boot_names(const Transfer& transfer, NameReader& names) const {
    const Baseline& boot = *policy_.boot;
    NameReader boot_names(document_, boot);
    read_aliases(transfer.boot_aliases, boot_names, true);
    const Origins& origins = work_.baseline->origins();
    std::vector<NodeId> now(boot.graph().size(), no_node);
    for (NodeId id = 0; id < origins.end(); ++id) {
      if (const NodeId then = boot.find(origins.stamp(id)); then != no_node) now[then] = id;
    }
    for (const auto& [name, is_cell] : transfer.boot_names) {
      if (const NodeId then = boot_names.find(name, is_cell).node; then != no_node)
        names.settle(name, now[then]);
    }
  }

  /// Changes to what is gone are dropped. Only a reference to it is refused.
  void plan_change(Datum change) {
    const Datum name = document_.get(change, Tag::boot);
    if (name.is_nil()) fail_invalid("an entry of `$changes` has no `$boot`");
    const NodeId id = change.node();
    const bool is_cell = document_.has(id, Tag::cell);
    const Raw::Type type = document_.has(id, Tag::type) ? Raw::userdata : Raw::table;
    const NameReader::Found boot = work_.find_boot(id, is_cell ? Raw::lua_function : type, is_cell);
    if (boot.node == no_node && !boot.is_ambiguous) {
      Problem problem{Code::change_dropped, work_.path_to(id), file_of_name(document_, name), 0,
                      fmt::format("the changes to {}, which the game's scripts no longer make",
                                  spell_name(document_, name))};
      work_.offer_rename_for(problem, name);
      work_.plan.dropped_changes.push_back(id);
      return report_dropped(work_.plan.report, std::move(problem));
    }
    if (boot.node == no_node) return ambiguous_changes_.push_back(id);
    if (!is_cell) return work_.start_at(change);
    closures_.reach_cell(change);
    work_.plan.starts.push_back(id);
  }

  /// Unless a value refers to it, no migration could see its stand-in, and play's changes would just be lost.
  void settle_ambiguous_change(NodeId id) {
    if (work_.plan.lost.contains(id)) return;
    work_.refuse_name(id, true);
    work_.plan.lost.erase(id);
    if (policy_.terms.missing == Missing::fail || work_.plan.actions[id] != Plan::Action::none) return;
    Problem problem = std::move(work_.plan.refusals.back());
    work_.plan.refusals.pop_back();
    problem.message.insert(0, "changes: ");
    work_.plan.dropped_changes.push_back(id);
    report_dropped(work_.plan.report, std::move(problem));
  }

  void plan_node(NodeId id) {
    const auto keys = document_.keys(id);
    if (keys.empty() || !keys[0].is(Kind::tag) || keys[0] == Tag::meta) return tables_.plan(id);
    if (document_.has(id, Tag::name)) return plan_permanent(id);
    if (document_.has(id, Tag::type)) return plan_host_object(id);
    if (document_.has(id, Tag::fn)) return closures_.plan(id);
    if (document_.has(id, Tag::native)) return closures_.plan_native(id);
    if (document_.has(id, Tag::thread) && work_.traits.code != nullptr) return coroutines_.plan(id);
    if (keys[0] == Tag::boot && document_.is_table(id) && work_.baseline != nullptr) return tables_.plan(id);
    fail_invalid("{} cannot be a value at {}", tag_names.at(keys[0].bits()), work_.path_to(id));
  }

  void plan_permanent(NodeId id) {
    work_.decide(id, Plan::Action::use_permanent);
    if (work_.permanent(Datum::of_node(id)) != nullptr) return;
    refuse_for_host(
        id,
        fmt::format("the save refers to {}, which is not among the host's functions and permanents",
                    spell(document_, document_.get(Datum::of_node(id), Tag::name))),
        "bind it under that name");
  }

  void plan_host_object(NodeId id) {
    const NameReader::Found boot = work_.find_boot(id, Raw::userdata);
    const bool has_data = document_.has(id, Tag::data);
    work_.decide(id, has_data ? Plan::Action::load_object : Plan::Action::use, boot.node);
    const Datum type = document_.get(Datum::of_node(id), Tag::type);
    const auto has_same_type = [&](const Graph& graph) {
      return same_scalar(document_, type, graph, graph.get(Datum::of_node(boot.node), Tag::type));
    };
    if (!has_data && (boot.node == no_node || !has_same_type(work_.baseline->graph())))
      work_.refuse_name(id, boot.is_ambiguous);
    for (const Datum user_value : document_.items(id)) work_.reach(user_value);
    if (!has_data || work_.traits.can_load_type(document_.text(type))) return;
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
  TablePlanner tables_{work_};
  FunctionFinder functions_{work_};
  TableFunctionPlanner table_functions_{work_, functions_, tables_};
  ClosurePlanner closures_{work_, functions_};
  CoroutinePlanner coroutines_{work_, functions_, closures_};
  /// The given nodes whose partners take their contents.
  std::vector<NodeId> filled_;
  std::vector<NodeId> ambiguous_changes_;
  std::set<std::string> host_refusals_;
};

}  // namespace

Plan resolve(const Graph& document, const StateTraits& traits, const Baseline* baseline,
             const Policy& policy) {
  Resolution resolution(document, traits, baseline, policy);
  Resolver(resolution).run();
  return std::move(resolution.plan);
}

void expect_no_refusals(const Plan& plan) {
  if (!plan.refusals.empty()) throw Error(plan.refusals);
}

}  // namespace moonstate::detail
