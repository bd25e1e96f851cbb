#include "plan/closures.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "graph/content.hpp"
#include "graph/expect.hpp"
#include "graph/function_name.hpp"
#include "graph/path.hpp"

namespace moonstate::detail {

void ClosurePlanner::refuse(NodeId id, const FunctionMatch& match) {
  const auto [refusal, is_first] = refused_.emplace(&match, work_.plan.refusals.size());
  if (is_first) {
    Problem& problem = work_.plan.refusals.emplace_back(match.problem);
    problem.path = work_.path_to(id);
    problem.message = fmt::format("{}: {}", problem.path, problem.message);
  }
  const bool has_own_name =
      match.problem.code == Code::function_gone && match.was != nullptr && match.was->is_declared;
  work_.plan.lost.try_emplace(
      id, Plan::Lost{refusal->second, has_own_name ? Comeback::by_name : Comeback::by_code});
}

void ClosurePlanner::plan(NodeId id) {
  if (work_.policy.stand_ins.contains(id)) return plan_as_native(id, missing_native);
  const FunctionMatch& match = functions_.find(id);
  if (match.code == nullptr) return refuse(id, match);
  const NodeId partner = work_.partner_of(id, Raw::lua_function);
  if (match.for_play && partner == no_node) return refuse(id, *match.for_play);
  Plan& plan = work_.plan;
  const std::size_t first = plan.upvalues.size();
  for (const UpvalueFacts& upvalue : match.code->facts.upvalues)
    plan.upvalues.push_back(plan_upvalue(id, *match.code, upvalue));
  if (partner != no_node && is_as_partner(partner, *match.code, std::span(plan.upvalues).subspan(first))) {
    plan.upvalues.resize(first);
    return work_.decide(id, Plan::Action::use, partner);
  }
  work_.decide(id, Plan::Action::make_closure);
  plan.details.set(id, static_cast<std::uint32_t>(plan.closures.size()));
  plan.closures.push_back({match.code, first});
}

bool ClosurePlanner::is_as_partner(NodeId partner, const FunctionCode& code,
                                   std::span<const Plan::Upvalue> upvalues) const {
  return work_.policy.origins->code_of(partner) == &code &&
         std::ranges::equal(upvalues, code.facts.upvalues, [&](Plan::Upvalue own, const UpvalueFacts& facts) {
           return own.cell != no_node &&
                  work_.plan.partners[own.cell] ==
                      work_.policy.existing->get(Datum::of_node(partner), facts.name).node();
         });
}

Datum ClosurePlanner::file_local(const FunctionCode& code, const UpvalueFacts& upvalue) {
  if (!upvalue.file_level || work_.policy.locals == nullptr) return {};
  const auto [known, is_new] = file_locals_.try_emplace(&upvalue);
  if (!is_new) return known->second;
  const auto found = work_.policy.locals->find(code.file + ":" + upvalue.name);
  return found == work_.policy.locals->end() ? Datum() : known->second = found->second;
}

Plan::Upvalue ClosurePlanner::plan_upvalue(NodeId id, const FunctionCode& code, const UpvalueFacts& upvalue) {
  Plan& plan = work_.plan;
  Datum cell = document_.get(Datum::of_node(id), upvalue.name);
  const bool is_repeated = work_.policy.repeated_files.contains(code.file);
  // A function that has moved, or a local that has, leaves the old cell behind.
  if (const Datum local = file_local(code, upvalue);
      !local.is_nil() &&
      (cell.is_nil() || (!is_repeated && cell.is_node() && work_.policy.is_file_local[cell.node()])))
    cell = local;
  if (!cell.is_nil()) {
    reach_cell(cell);
    return {cell.node()};
  }
  if (upvalue.file_level && !is_repeated && upvalue.name == "_ENV") return {};
  const auto [refusal, is_first] = refused_.emplace(&upvalue, plan.refusals.size());
  if (is_first) {
    const std::string fix =
        !upvalue.file_level
            ? fmt::format("make '{}' a local of the file, or compute it inside the function", upvalue.name)
        : is_repeated
            ? fmt::format("each run of that file has its own '{}', so reach it through a module or a global",
                          upvalue.name)
            : "require the module at the top level";
    plan.refusals.push_back({Code::upvalue_missing, work_.path_to(id), code.file, code.facts.line,
                             fmt::format("{} now uses the upvalue '{}', which the save does not have",
                                         describe_function(code.title), upvalue.name),
                             fix});
  }
  plan.lost.try_emplace(id, Plan::Lost{refusal->second, Comeback::by_code});
  return {};
}

void ClosurePlanner::reach_cell(Datum cell, bool is_register) {
  using enum Plan::Action;
  if (!is_cell(document_, cell)) fail_invalid("an upvalue must be a `$cell`");
  const NodeId id = cell.node();
  if (const Plan::Action action = work_.plan.actions[id]; action != none) {
    if (action != use_cell && action != fill_cell) fail_invalid("a value stands where an upvalue must");
    if (is_register) work_.plan.partners.set(id, no_node);
    return;
  }
  const NodeId partner = is_register ? no_node : work_.partner_of(id, Raw::lua_function, true);
  const bool stays = partner != no_node && work_.policy.is_opaque[id];
  work_.decide(id, stays ? use_cell : fill_cell, partner);
  if (!stays) work_.reach(document_.get(cell, Tag::cell));
}

void ClosurePlanner::plan_native(NodeId id) {
  const NodeId partner = work_.policy.is_loaded ? work_.partner_of(id, Raw::c_closure) : no_node;
  if (partner == no_node)
    return plan_as_native(
        id, expect_text(document_, document_.get(Datum::of_node(id), Tag::native), "`$native`"));
  work_.decide(id, Plan::Action::use, partner);
  for (const Datum upvalue : document_.items(id)) work_.reach(upvalue);
}

void ClosurePlanner::plan_as_native(NodeId id, std::string_view name) {
  const auto natives = work_.traits.natives;
  const auto native = std::ranges::find(natives, name, &Native::name);
  if (native == natives.end() || std::ssize(document_.items(id)) != native->upvalues)
    fail_invalid("there is no `$native` {} with {} upvalues", spell_string(name), document_.items(id).size());
  work_.decide(id, Plan::Action::make_native);
  work_.plan.details.set(id, static_cast<std::uint32_t>(native - natives.begin()));
  for (const Datum upvalue : document_.items(id)) work_.reach(upvalue);
}

}  // namespace moonstate::detail
