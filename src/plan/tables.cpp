#include "plan/tables.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "document/keys.hpp"

namespace moonstate::detail {

void TablePlanner::plan(NodeId id) {
  if (const NodeId partner = work_.partner_of(id, Raw::table); partner != no_node) {
    const bool is_emptied = work_.policy.is_emptied[id];
    work_.decide(id, is_emptied ? Plan::Action::fill_table : Plan::Action::overwrite_table, partner);
    if (!is_emptied) overwritten_.push_back(id);
  }
  reach_entries(id);
}

void TablePlanner::reach_entries(NodeId id) {
  const auto keys = document_.keys(id);
  const auto values = document_.values(id);
  std::size_t tags = 0;
  for (; tags < keys.size() && keys[tags].is(Kind::tag); ++tags) {
    if (keys[tags] != Tag::meta) continue;
    work_.reach(values[tags]);
    const Permanent* permanent = work_.permanent(values[tags]);
    if (!work_.may_be_table(values[tags]) && (permanent == nullptr || permanent->name != removed_entry))
      fail_invalid("the metatable of {} is no table", work_.path_to(id));
  }
  // Counted first, since that is several times as fast for a long list of numbers.
  if (const auto items = document_.items(id); std::ranges::any_of(items, &Datum::is_node)) {
    for (const Datum item : items) work_.reach(item);
  }
  for (const Datum value : values.subspan(tags)) work_.reach(value);
  for (auto each = keys.rbegin(); each != keys.rend() && each->is_node(); ++each) work_.reach(*each);
}

bool TablePlanner::is_as_partner(NodeId id) {
  const Plan& plan = work_.plan;
  const Graph& own = *work_.policy.existing;
  const NodeId partner = plan.partners[id];
  const auto is_same = [&](Datum saved, Datum present) {
    if (!saved.is_node() || !present.is_node()) return same_scalar(document_, saved, own, present);
    if (const Datum name = document_.get(saved, Tag::name); !name.is_nil())
      return same_scalar(document_, name, own, own.get(present, Tag::name));
    return plan.partners[saved.node()] == present.node() &&
           plan.actions[saved.node()] != Plan::Action::load_object;
  };
  if (same_shapes_[document_.shape(id)] != own.shape(partner)) {
    if (!std::ranges::equal(document_.keys(id), own.keys(partner), is_same)) return false;
    same_shapes_.set(document_.shape(id), own.shape(partner));
  }
  return std::ranges::equal(document_.slots(id), own.slots(partner), is_same) &&
         same_layout(document_, id, own, partner);
}

void TablePlanner::spare_those_that_are_right() {
  if (!work_.policy.is_current) return;
  for (const NodeId id : overwritten_) {
    // A weak table may hold more than its capture shows.
    const Datum metatable = document_.get(Datum::of_node(id), Tag::meta);
    const bool may_be_weak = metatable.is_node() && (!document_.is_table(metatable.node()) ||
                                                     document_.find_slot(metatable.node(), "__mode"));
    if (!may_be_weak && is_as_partner(id)) work_.decide(id, Plan::Action::use);
  }
}

}  // namespace moonstate::detail
