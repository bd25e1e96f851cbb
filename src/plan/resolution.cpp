#include "plan/resolution.hpp"

#include <algorithm>
#include "base/fail.hpp"

namespace moonstate::detail {

void Resolution::fail_for_cell() { fail_invalid("an upvalue stands where a value must"); }

void Resolution::start_at(Datum value) {
  reach(value);
  if (value.is_node()) plan.starts.push_back(value.node());
}

void Resolution::decide(NodeId id, Plan::Action action, NodeId partner) {
  decide(id, action);
  plan.partners.set(id, partner);
  if (partner == no_node) return;
  plan.existing.push_back(partner);
  // What holds it may be left alone.
  plan.starts.push_back(id);
}

NodeId Resolution::partner_of(NodeId id, Raw::Type type, bool is_cell) const {
  const NodeId partner = policy.partners[id];
  if (partner == no_node) return no_node;
  const Origin& origin = policy.origins->object(partner);
  return origin.type == type && origin.is_cell() == is_cell && (origin.is_reusable || policy.is_loaded)
             ? partner
             : no_node;
}

const Permanent* Resolution::permanent(Datum value) const {
  const Datum name = document.get(value, Tag::name);
  return name.is(Kind::string) ? traits.find_permanent(document.text(name)) : nullptr;
}

bool Resolution::may_be_function(Datum value) const {
  if (const Permanent* found = permanent(value))
    return found->function != nullptr || found->value.type == Raw::lua_function;
  return std::ranges::any_of(std::array{Tag::name, Tag::fn, Tag::native},
                             [&](Tag tag) { return !document.get(value, tag).is_nil(); });
}

bool Resolution::may_be_table(Datum value) const {
  if (!value.is_node()) return false;
  if (document.is_table(value.node())) return true;
  const Permanent* found = permanent(value);
  return found != nullptr ? found->value.type == Raw::table : document.has(value.node(), Tag::name);
}

}  // namespace moonstate::detail
