#pragma once

#include "graph/path.hpp"
#include "plan/resolve.hpp"
#include "upgrade/identity/name_reader.hpp"

namespace moonstate::detail {

/// What the planners of tables, closures and coroutines share during one `resolve`.
class Resolution {
 public:
  Resolution(const Graph& its_document, const StateTraits& its_traits, const Baseline* its_baseline,
             const Policy& its_policy);

  /// Has a value planned, if it is a node that has not been.
  void reach(Datum value) {
    if (!value.is_node()) return;
    const Plan::Action action = plan.actions[value.node()];
    if (action == Plan::Action::use_cell || action == Plan::Action::fill_cell) fail_for_cell();
    if (action != Plan::Action::none) return;
    // Until its turn comes.
    decide(value.node(), Plan::Action::make_table);
    unplanned.push_back(value.node());
  }
  /// The same for one that nothing else may lead to.
  void start_at(Datum value);
  void decide(NodeId id, Plan::Action action) {
    plan.actions.set(id, action);
    plan.first = std::min(plan.first, id);
    plan.end = std::max(plan.end, id + 1);
  }
  void decide(NodeId id, Plan::Action action, NodeId partner);

  /// Where a node's `$boot` leads; to no node unless that is of this type, or for a cell, a cell.
  NameReader::Found find_boot(NodeId id, Raw::Type type, bool is_cell = false);
  /// For a node whose `$boot` leads nowhere.
  void refuse_name(NodeId id, bool is_ambiguous);
  /// Notes that a refusal is for this node, and on what evidence it may one day be found.
  void note_lost(NodeId id, std::size_t refusal, std::string_view comeback);
  /// Adds the rename that would mend a problem with this name, if one would.
  void offer_rename_for(Problem& problem, Datum name);
  std::string path_to(NodeId id);
  /// Gives a path to a node that the document keeps apart from the table that holds it.
  void note_home(NodeId id, NodeId table, Datum key) { homes_.try_emplace(id, table, key); }
  /// Null unless the value is a `$name` that the state has.
  const Permanent* permanent(Datum value) const;
  /// These count a permanent that is missing as either, since it is refused in its own place.
  bool may_be_function(Datum value) const;
  bool may_be_table(Datum value) const;

  const Graph& document;
  const StateTraits& traits;
  const Baseline* baseline;
  const Policy& policy;
  /// There is one where there is a baseline.
  std::optional<NameReader> names;
  std::vector<NodeId> unplanned;
  Plan plan;

 private:
  [[noreturn]] static void fail_for_cell();

  PathFinder paths_;
  /// It knows no aliases, as a later load of a stand-in will not.
  std::optional<NameReader> plain_names_;
  std::unordered_map<NodeId, std::pair<NodeId, Datum>> homes_;
};

/// The file that a boot object's name starts in, where its root says so.
std::string file_of_name(const Graph& document, Datum name);

}  // namespace moonstate::detail
