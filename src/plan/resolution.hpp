#pragma once

#include "document/sections.hpp"
#include "graph/path.hpp"
#include "plan/resolve.hpp"

namespace moonstate::detail {

/// What the planners of tables, closures and coroutines share during one `resolve`.
class Resolution {
 public:
  Resolution(const Graph& its_document, const StateTraits& its_traits, const LoadTerms& its_terms,
             const Policy& its_policy)
      : document(its_document),
        traits(its_traits),
        terms(its_terms),
        policy(its_policy),
        paths_(its_document) {}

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

  /// `no_node` unless the node has a partner of this type that can be used. For a cell the type is that of a
  /// closure.
  NodeId partner_of(NodeId id, Raw::Type type, bool is_cell = false) const;
  std::string path_to(NodeId id) { return paths_.path_to(id); }
  /// Null unless the value is a `$name` that the state has.
  const Permanent* permanent(Datum value) const;
  /// These count a permanent that is missing as either, since it is refused in its own place.
  bool may_be_function(Datum value) const;
  bool may_be_table(Datum value) const;

  const Graph& document;
  const StateTraits& traits;
  const LoadTerms& terms;
  const Policy& policy;
  std::vector<NodeId> unplanned;
  Plan plan;

 private:
  [[noreturn]] static void fail_for_cell();

  PathFinder paths_;
};

}  // namespace moonstate::detail
