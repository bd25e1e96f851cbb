#include "realm/load/state_filler.hpp"

#include <numeric>
#include <utility>

#include "apply/apply.hpp"
#include "base/fail.hpp"
#include "document/keys.hpp"
#include "graph/content.hpp"
#include "merge/late_merge.hpp"
#include "plan/stand_ins.hpp"
#include "script/bindings/host_values.hpp"
#include "script/library/externals.hpp"
#include "script/library/plain_globals.hpp"
#include "script/tasks/scheduler.hpp"
#include "script/tasks/waits.hpp"
#include "vm/layout/collector_pause.hpp"

namespace moonstate::detail {
namespace {

bool holds_globals(std::string_view label) { return label == root::globals || root::is_environment(label); }

template <typename Stays>
void remove_entries(lua_State* L, int table, Stays stays) {
  for_each_entry(L, table, [&] {
    if (stays()) return;
    lua_pushvalue(L, -2);
    lua_pushnil(L);
    lua_rawset(L, table);
  });
}

}  // namespace

void StateFiller::keep_baseline(NodeLinks partners, std::shared_ptr<const Basis> basis) {
  partners_ = std::move(partners);
  for (NodeId id = 0; id < state_.graph.size(); ++id) {
    if (state_.boot_ranks[id] != 0) ranks_.set(id, state_.boot_ranks[id]);
  }
  basis_ = std::move(basis);
  pair_roots();
}

void StateFiller::take_new_baseline(const Merged& merged, Present* present) {
  const Boot& boot = realm_.boot.value();
  partners_ = {};
  is_imported_ = {};
  for (NodeId id = 0; id < state_.graph.size(); ++id) {
    if (merged.partners[id] != no_node) partners_.set(id, merged.partners[id]);
    if (merged.is_imported[id]) is_imported_.set(id, true);
  }
  pair_roots();
  ranks_ = {};
  for (NodeId id = 0; id < state_.graph.size(); ++id) {
    if (partners_[id] != no_node) ranks_.set(id, boot.baseline->rank_of(partners_[id]));
  }
  basis_ = std::make_shared<Basis>(boot.baseline, realm_.boot_record);
  if (present == nullptr) return;

  const NodeId offset = present->graph.size();
  std::vector<NodeId> places(boot.baseline->graph().size());
  std::iota(places.begin(), places.end(), offset);
  present->graph.append(boot.baseline->graph(), places);
  Origins& origins = present->origins;
  origins.objects.resize(offset);
  origins.objects.insert(origins.objects.end(), boot.origins.objects.begin(), boot.origins.objects.end());
  for (const auto [id, code] : boot.origins.closures) origins.closures.push_back({offset + id, code});
  for (NodeId id = 0; id < state_.graph.size(); ++id) {
    if (!is_imported_[id] || is_boot_object_used_[partners_[id]]) continue;
    present->partners.set(id, offset + partners_[id]);
    present->is_imported.set(id, true);
  }
}

/// The realm's own tables stay what they are, whatever a forged save says.
void StateFiller::pair_roots() {
  const Baseline& boot = *realm_.boot.value().baseline;
  NodeMap<bool> is_root;
  for (const auto& [label, value] : boot.roots()) is_root.set(value.node(), !root::is_local(label));
  for (NodeId id = 0; id < state_.graph.size(); ++id) {
    if (partners_[id] != no_node && is_root[partners_[id]]) partners_.set(id, no_node);
  }
  for (const auto& [label, value] : state_.roots) {
    if (root::is_local(label) || boot.root(label) == no_node) continue;
    if (is_root[partners_[value.node()]]) fail_invalid("one table stands for two of a state's roots");
    partners_.set(value.node(), boot.root(label));
  }
}

void StateFiller::expect_new_locals(const std::string& file) {
  for (const FunctionCode& code : realm_.catalog.file(file).functions) {
    for (const UpvalueFacts& upvalue : code.facts.upvalues) {
      const std::string label = file + ":" + upvalue.name;
      if (!upvalue.file_level || upvalue.name == "_ENV" || state_.roots.contains(label) ||
          new_locals.contains(label))
        continue;
      const NodeId cell = state_.graph.add_node();
      state_.graph.define(cell, {}, std::array{Field{Tag::cell, {}}});
      state_.is_file_local.set(cell, true);
      new_locals.emplace(label, Datum::of_node(cell));
    }
  }
}

Policy StateFiller::make_policy() {
  const Baseline& boot = *realm_.boot.value().baseline;
  Policy policy{.changes_host_tables = !is_of_value(), .locals = &locals_};
  state_.table_at_root(root::stand_ins);
  locals_ = state_.roots;
  for (const Roots* more : {&state_.first_run_locals, &new_locals})
    locals_.insert(more->begin(), more->end());
  for (NodeId id = 0; id < state_.graph.size(); ++id) {
    if (state_.is_file_local[id]) policy.is_file_local.set(id, true);
  }
  policy.repeated_files = state_.record.code.repeated_files;
  policy.repeated_files.insert(realm_.boot.value().origins.repeated_files.begin(),
                               realm_.boot.value().origins.repeated_files.end());

  for (const auto& [label, value] : state_.roots) {
    const bool is_known = root::is_local(label) || label == root::kept || boot.root(label) != no_node;
    if (!is_known) continue;
    if (is_of_value()) {
      policy.is_opaque.set(value.node(), holds_globals(label));
      continue;
    }
    policy.values.push_back(value);
    if (!holds_globals(label)) continue;
    policy.is_emptied.set(value.node(), true);
    if (state_.graph.has(value.node(), Tag::meta) && !realm_.runtime->has_plain_globals())
      fail_invalid("`globals` cannot have a metatable");
  }
  if (is_of_value()) policy.values.push_back(state_.record.value);
  policy.tasks = state_.record.tasks;
  return policy;
}

void StateFiller::make_plan(Policy policy) {
  // What only a stand-in's label leads to is met a round later.
  constexpr int most_rounds = 5;
  for (int round = 1;; ++round) {
    state_.set_paths();
    plan_ = resolve(state_.graph, realm_, state_.functions, policy);
    if (round == most_rounds || !replace_lost_functions(state_.graph, state_.root(root::stand_ins), plan_,
                                                        *realm_.runtime->program, policy))
      break;
  }
  lost_functions.merge(policy.stand_ins);
}

Plan& StateFiller::plan_first_load() {
  const Boot& boot = realm_.boot.value();
  Policy policy = make_policy();
  policy.existing = &boot.baseline->graph();
  policy.origins = &boot.origins;
  policy.partners = std::move(partners_);
  policy.is_imported = std::move(is_imported_);
  policy.is_current = site_.boots_anew();
  make_plan(std::move(policy));
  for (const NodeId id : plan_.existing) is_boot_object_used_.set(id, true);
  std::erase_if(new_locals,
                [&](const auto& entry) { return plan_.actions[entry.second.node()] == Plan::Action::none; });
  return plan_;
}

void StateFiller::load_first() {
  load(realm_.boot.value().origins, true);
  if (site_.boots_anew()) lua_gc(realm_.L(), LUA_GCRESTART);
}

Present StateFiller::read_back() {
  Present present;
  StateCapture captured = realm_.capture(present.graph);
  present.partners = absorb(state_, stamps, present.graph, captured);
  present.origins = std::move(captured.origins);
  stamps = {};
  for (NodeId id = 0; id < state_.graph.size(); ++id) {
    if (present.partners[id] != no_node) stamps.set(id, present.origins.stamp(present.partners[id]));
  }
  return present;
}

void StateFiller::load_again(const Present& present, LoadReport& report) {
  Policy policy = make_policy();
  policy.existing = &present.graph;
  policy.origins = &present.origins;
  policy.is_loaded = present.is_as_read;
  for (NodeId id = 0; id < state_.graph.size(); ++id) {
    if (present.partners[id] != no_node) policy.partners.set(id, present.partners[id]);
    if (present.is_imported[id]) policy.is_imported.set(id, true);
  }
  make_plan(std::move(policy));
  expect_no_refusals(plan_);
  append(report, std::move(plan_.report));
  plan_.keeps_transient_fields = true;
  load(present.origins, false);
}

void StateFiller::load(const Origins& existing, bool is_first) {
  const CollectorPause pause(realm_.L());
  ScratchTable externals(realm_.L());
  const auto prepare = [&](lua_State* L, Applier&) {
    externals.push(L);
    push_external_values(L);
    copy_entries(L, -1, lua_gettop(L) - 1);
    lua_pop(L, 2);
    site_.before_change(L, state_.graph, plan_, existing);
    if (is_of_value()) return;
    if (is_first) forget_boot(L);
    empty_environments(L, !is_first || site_.boots_anew());
  };
  const auto finish = [&](lua_State* L, Applier& applier) {
    externals.push(L);
    put_back_externals(L, lua_gettop(L));
    if (is_of_value()) {
      applier.stamp_new_objects();
      const auto listed = state_.graph.items(state_.record.value.node());
      return applier.push(listed.empty() ? Datum() : listed[0]);
    }
    applier.stamp_all(ranks_, state_.boot_ranks, stamps);
    hide_library_globals(L);
    realm_.settle_load(L);
    if (state_.root(root::kept) != no_node) {
      applier.push(Datum::of_node(state_.root(root::kept)));
      replace_registry(L, Registry::kept);
    }
    adopt_tasks(L, applier);
  };
  stamps = {};
  realm_.runtime->key_order.value().forget_tables();
  realm_.apply(state_.graph, plan_, existing, prepare, finish, is_of_value() ? 1 : 0);
  if (is_of_value()) return;
  realm_.basis = basis_;
  plan_ = {};
}

/// The load gives out the ranks anew, and leaves empty what is not saved. May raise.
void StateFiller::forget_boot(lua_State* L) const {
  const Origins& origins = realm_.boot.value().origins;
  const Baseline& baseline = *realm_.boot.value().baseline;
  Stamps& all = realm_.runtime->vm.stamps();
  const HeapView heap;
  all.catch_up(L);
  for (std::uint32_t rank = 1; rank <= baseline.last_rank(); ++rank) {
    all.skip_to(all.last() + 1);
    all.set(block_of(heap, origins.object(baseline.node_of(rank))), all.last());
  }
  const int table = lua_gettop(L) + 1;
  for (const NodeId id :
       site_.boots_anew() ? std::span(origins.with_transient_fields) : std::span<const NodeId>()) {
    push_raw(L, origins.object(id).raw());
    if (push_transient_keys(L, table))
      remove_entries(L, table, [&] { return !is_transient_key(L, table + 1, -2); });
    lua_settop(L, table - 1);
  }
}

/// Their metatables are ours and stay, but for that of an ordinary `_G`. May raise.
void StateFiller::empty_environments(lua_State* L, bool keeps_transients) const {
  const Boot& boot = realm_.boot.value();
  const int transient = push_registry(L, Registry::transient);
  const int table = transient + 1;
  for (const auto& [label, value] : boot.baseline->roots()) {
    if (!holds_globals(label) || !state_.roots.contains(label)) continue;
    push_raw(L, boot.origins.object(value.node()).raw());
    remove_entries(L, table, [&] { return keeps_transients && is_transient_key(L, transient, -2); });
    if (realm_.runtime->has_plain_globals()) {
      lua_pushnil(L);
      lua_setmetatable(L, table);
      copy_entries(L, push_registry(L, Registry::library_globals), table);
    }
    lua_settop(L, transient);
  }
  lua_settop(L, transient - 1);
}

void StateFiller::adopt_tasks(lua_State* L, Applier& applier) {
  discard_all_tasks(L);
  for (const Datum task : plan_.waiting_tasks) {
    applier.push(task);
    adopt_task(L, lua_gettop(L));
    lua_pop(L, 1);
  }
  if (plan_.ending_threads.empty()) return;
  applier.push_list(plan_.ending_threads);
  ending_threads_ = handle_at(L, -1);
  applier.push_list(plan_.restarting_tasks);
  restarting_tasks_ = handle_at(L, -1);
}

NodeMap<bool> StateFiller::find_reachable() {
  NodeMap<bool> is_reached;
  if (is_of_value()) {
    for (NodeId id = plan_.first; id < plan_.end; ++id)
      is_reached.set(id, plan_.actions[id] != Plan::Action::none);
    return is_reached;
  }
  // A task that is to start again has its arguments only there.
  const bool has_restarts = restarting_tasks_.anchor() != nullptr;
  if (has_restarts) push_value(realm_.L(), restarting_tasks_);
  const std::shared_ptr<void> pop(nullptr, [&](void*) { lua_pop(realm_.L(), has_restarts ? 1 : 0); });
  Graph graph;
  const StateCapture captured = realm_.capture(graph, Reach::visible, has_restarts ? 1 : 0);
  for (const auto& [present, saved] : find_saved_objects(state_, stamps, captured.origins))
    is_reached.set(saved, true);
  return is_reached;
}

void StateFiller::for_each_in(Handle& list, void (*take)(lua_State*, int)) {
  if (list.anchor() == nullptr) return;
  push_value(realm_.L(), std::exchange(list, {}));
  const auto work = [&](lua_State* L) {
    sweep_handles(L);
    for (lua_Integer i = 1; lua_rawgeti(L, 1, i) != LUA_TNIL; ++i, lua_settop(L, 1)) take(L, 2);
  };
  protect(realm_.L(), work, 1);
}

void StateFiller::end_stale_tasks() { for_each_in(ending_threads_, end_thread); }

void StateFiller::start_tasks() {
  for_each_in(restarting_tasks_, restart_task);
  protect(realm_.L(), [](lua_State* L) {
    const int tasks = push_registry(L, Registry::new_tasks);
    for (lua_Integer i = 1; lua_rawgeti(L, tasks, i) != LUA_TNIL; ++i, lua_settop(L, tasks))
      restart_task(L, tasks + 1);
    clear_table(L, tasks);
  });
}

}  // namespace moonstate::detail
