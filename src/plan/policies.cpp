#include "plan/policies.hpp"

#include "graph/expect.hpp"
#include "plan/late_modules.hpp"

namespace moonstate::detail {
namespace {

Policy policy_for_transfer(const Transfer& transfer, const Baseline& boot) {
  return {
      .values = {transfer.shared, transfer.data, transfer.stand_ins}, .transfer = &transfer, .boot = &boot};
}

Policy with_counterparts(Policy policy, const Baseline& present, const Counterparts& tables,
                         Plan::Action action) {
  policy.given.push_back({policy.transfer->shared.node(), present.root(shared_root), action});
  for (const auto& [saved, own] : tables) policy.given.push_back({saved, own, action});
  return policy;
}

}  // namespace

Policy policy_for_load(const Graph& document, Datum state, const Baseline& boot, const LoadTerms& terms) {
  const Datum globals = document.get(state, "globals");
  const Datum shared = document.get(state, "shared");
  if (document.has(expect_table(document, globals, "`globals`"), Tag::meta) && !terms.has_plain_globals)
    fail_invalid("`globals` cannot have a metatable");
  expect_table(document, shared, "`shared`");
  Policy policy{.merged = {{globals, boot.root(globals_root)}, {shared, boot.root(shared_root)}},
                .values = {globals, shared},
                .notes = document.get(document.get(state, Tag::boot), "tables"),
                .changes = document.get(state, Tag::changes),
                .tasks = document.get(state, Tag::tasks),
                .aliases = document.get(state, "aliases"),
                .functions = document.get(state, Tag::functions),
                .reshaped = document.get(state, "reshaped"),
                .terms = terms};
  if (const Datum kept = document.get(state, "kept"); !kept.is_nil()) {
    policy.merged.emplace_back(kept, boot.root(kept_root));
    policy.values.push_back(kept);
  }
  if (const Datum value = document.get(state, "value"); !value.is_nil()) {
    policy.merged.clear();
    policy.values = {value};
  }
  policy.repeated_files = boot.origins().repeated_files;
  if (document.get(document.root, "format").integer() < 3 && boot.root(modules_root) != no_node) {
    for (const Datum record : boot.graph().values(boot.root(modules_root))) {
      const std::string file(boot.graph().text(boot.graph().get(record, "file")));
      if (policy.repeated_files.erase(file) != 0) policy.first_run_files.insert(file);
    }
  }
  for (const Datum item : expect_list(document, document.get(state, "repeated"), "`repeated`")) {
    const std::string file(expect_text(document, item, "an item of `repeated`"));
    policy.repeated_files.insert(file);
    policy.first_run_files.erase(file);
  }
  for (const LateModule& module : find_late_modules(document, state)) {
    policy.late_files.insert(module.file);
    // A patch may have boot require what play did before.
    const Datum value = document.get(document.get(policy.changes, loaded_root), module.name);
    const NodeId booted = boot.root(module.name);
    if (value.is_node() && document.is_table(value.node()) && booted != no_node &&
        boot.graph().is_table(booted))
      policy.merged.emplace_back(value, booted);
  }
  return policy;
}

Policy policy_for_entering(const Transfer& transfer, const Baseline& present, const Baseline& boot) {
  Policy policy = policy_for_transfer(transfer, boot);
  policy.merged = {{transfer.shared, present.root(shared_root)}};
  return policy;
}

Policy policy_for_returning(const Transfer& transfer, const Baseline& present, const Baseline& boot,
                            const Counterparts& lent) {
  return with_counterparts(policy_for_transfer(transfer, boot), present, lent, Plan::Action::overwrite_table);
}

Policy policy_for_defaults(const Transfer& transfer, const Baseline& present, const Baseline& boot,
                           const Counterparts& borrowed) {
  return with_counterparts(policy_for_transfer(transfer, boot), present, borrowed, Plan::Action::use);
}

}  // namespace moonstate::detail
