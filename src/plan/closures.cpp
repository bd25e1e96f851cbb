#include "plan/closures.hpp"

#include "graph/expect.hpp"
#include "plan/stand_ins.hpp"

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
  work_.note_lost(id, refusal->second, has_own_name ? Comeback::by_name : Comeback::by_code);
  // What it holds may have problems too.
  for (const auto [key, cell] : document_.fields(id)) {
    if (key.is(Kind::string)) reach_cell(cell);
  }
}

void ClosurePlanner::plan(NodeId id) {
  if (work_.policy.stand_ins != nullptr && work_.policy.stand_ins->contains(id))
    return plan_as_native(id, missing_native);
  const FunctionMatch& match = functions_.find(id);
  if (match.code == nullptr) return refuse(id, match);
  const FunctionCode& code = *match.code;
  if (document_.has(id, Tag::boot) && plan_as_boots(id, code)) return;
  Plan& plan = work_.plan;
  work_.decide(id, Plan::Action::make_closure);
  plan.details.set(id, static_cast<std::uint32_t>(plan.closures.size()));
  plan.closures.push_back({&code, plan.upvalues.size()});
  for (const UpvalueFacts& upvalue : code.facts.upvalues)
    plan.upvalues.push_back(plan_upvalue(id, code, upvalue));
  if (work_.policy.late_files.contains(code.file)) late_closures_.push_back(id);
}

/// False if today's boot has not made it, and it can be made anew.
bool ClosurePlanner::plan_as_boots(NodeId id, const FunctionCode& code) {
  const NameReader::Found by_path = work_.find_boot(id, Raw::lua_function);
  NodeId boot = by_path.node;
  if (boot == no_node || work_.baseline->origins().code_of(boot) != &code) {
    // One with upvalues of its own may have been one of several, of which the patch has left another.
    if (!std::ranges::all_of(code.facts.upvalues,
                             [&](const UpvalueFacts& upvalue) { return is_file_local(code, upvalue); })) {
      work_.refuse_name(id, by_path.is_ambiguous);
      return true;
    }
    boot = sole_closure_of(code);
  }
  if (boot != no_node) work_.decide(id, Plan::Action::use, boot);
  return boot != no_node;
}

NodeId ClosurePlanner::sole_closure_of(const FunctionCode& code) {
  if (boot_closures_.empty()) {
    for (const Origins::Closure& closure : work_.baseline->origins().closures) {
      if (work_.baseline->role(closure.node) == Baseline::Role::none) continue;
      const auto [entry, is_first] = boot_closures_.emplace(closure.code, closure.node);
      if (!is_first) entry->second = no_node;
    }
  }
  const auto found = boot_closures_.find(&code);
  return found == boot_closures_.end() ? no_node : found->second;
}

bool ClosurePlanner::is_file_local(const FunctionCode& code, const UpvalueFacts& upvalue) const {
  return upvalue.file_level && !work_.policy.repeated_files.contains(code.file);
}

NodeId ClosurePlanner::file_local(const FunctionCode& code, const UpvalueFacts& upvalue) const {
  if (!is_file_local(code, upvalue)) return no_node;
  const std::string label = code.file + ":" + upvalue.name;
  const NodeId cell = work_.policy.first_run_files.contains(code.file)
                          ? work_.baseline->first_run_local(label)
                          : work_.baseline->root(label);
  return cell != no_node && work_.baseline->origins().object(cell).is_cell() ? cell : no_node;
}

Plan::Upvalue ClosurePlanner::plan_upvalue(NodeId id, const FunctionCode& code, const UpvalueFacts& upvalue) {
  using enum Plan::Upvalue::From;
  Plan& plan = work_.plan;
  const bool is_late = work_.policy.late_files.contains(code.file);
  if (const Datum cell = document_.get(Datum::of_node(id), upvalue.name); !cell.is_nil()) {
    // Where boot now runs a file that play had required, there is still one of each of its locals.
    reach_cell(cell, is_late ? file_local(code, upvalue) : no_node);
    return {document, cell.node()};
  }
  if (const NodeId cell = file_local(code, upvalue); cell != no_node) {
    plan.existing.push_back(cell);
    return {baseline, cell};
  }
  if (is_file_local(code, upvalue) && upvalue.name == "_ENV") return {top_level};
  if (is_file_local(code, upvalue) && is_late) {
    const auto number = static_cast<NodeId>(plan.new_locals.size());
    return {new_local, plan.new_locals.emplace(code.file + ":" + upvalue.name, number).first->second};
  }
  const auto [refusal, is_first] = refused_.emplace(&upvalue, plan.refusals.size());
  if (is_first) {
    plan.refusals.push_back(
        {Code::upvalue_missing, work_.path_to(id), code.file, code.facts.line,
         fmt::format("{} now uses the upvalue '{}', which the save does not have",
                     describe_function(code.name), upvalue.name),
         upvalue.file_level
             ? fmt::format("each run of that file has its own '{}', so reach it through a module or a global",
                           upvalue.name)
             : fmt::format("make '{}' a local of the file, or compute it inside the function",
                           upvalue.name)});
  }
  work_.note_lost(id, refusal->second, Comeback::by_code);
  return {top_level};
}

void ClosurePlanner::reach_cell(Datum cell, NodeId partner) {
  using enum Plan::Action;
  const bool has_value = cell.is_node() && document_.has(cell.node(), Tag::cell);
  if (!has_value && document_.get(cell, Tag::boot).is_nil()) fail_invalid("an upvalue must be a `$cell`");
  const NodeId id = cell.node();
  if (const Plan::Action action = work_.plan.actions[id]; action != none) {
    if (action != use_cell && action != fill_cell) fail_invalid("a value stands where an upvalue must");
    return;
  }
  const NameReader::Found found =
      partner != no_node ? NameReader::Found{partner} : work_.find_boot(id, Raw::lua_function, true);
  if (found.node == no_node && !has_value) work_.refuse_name(id, found.is_ambiguous);
  work_.decide(id, has_value ? fill_cell : use_cell, found.node);
  work_.reach(document_.get(cell, Tag::cell));
}

void ClosurePlanner::plan_native(NodeId id) {
  plan_as_native(id, expect_text(document_, document_.get(Datum::of_node(id), Tag::native), "`$native`"));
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

void ClosurePlanner::report_unused_locals() {
  std::map<std::string, NodeId> unused;
  for (const NodeId closure : late_closures_) {
    const std::string& file = work_.plan.closures[work_.plan.details[closure]].code->file;
    for (const auto [name, cell] : document_.fields(closure)) {
      if (name.is(Kind::string) && cell.is_node() && work_.plan.actions[cell.node()] == Plan::Action::none &&
          document_.get(inside_cell(document_, cell), Tag::fn).is_nil())
        unused.emplace(fmt::format("{}:{}", file, document_.text(name)), cell.node());
    }
  }
  for (const auto& [label, cell] : unused) {
    report_dropped(work_.plan.report,
                   {Code::change_dropped, work_.path_to(cell), std::string(file_of_function(label)), 0,
                    "the local " + label + ", which its functions no longer use"});
  }
}

}  // namespace moonstate::detail
