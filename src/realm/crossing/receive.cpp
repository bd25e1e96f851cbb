#include "apply/apply.hpp"
#include "base/fail.hpp"
#include "document/keys.hpp"
#include "document/refusal.hpp"
#include "graph/content.hpp"
#include "graph/record_id.hpp"
#include "graph/walk.hpp"
#include "merge/pairing.hpp"
#include "plan/resolve.hpp"
#include "realm/crossing/crossing.hpp"
#include "vm/layout/collector_pause.hpp"
#include "vm/layout/table_slots.hpp"

namespace moonstate::detail {
namespace {

/// The values that a receiver captures.
enum Own : std::uint8_t { own_shared, own_loans, own_count };

/// Decides which of the receiver's objects a delivery goes into, and which of those stay as they are.
class Reception {
 public:
  Reception(Delivery& delivery, const ModuleView& own, const Makers& makers)
      : delivery_(delivery), graph_(delivery.view.graph), own_(own), makers_(makers) {}

  Policy make_policy() {
    policy_.values = {delivery_.shared, delivery_.data, delivery_.stand_ins};
    policy_.existing = &own_.graph;
    policy_.origins = &own_.captured.origins;
    policy_.repeated_files = delivery_.code.repeated_files;
    link_environments();
    link_loans();
    link_modules();
    if (delivery_.way == Crossing::up || delivery_.way == Crossing::sideways) keep_defaults();
    return std::move(policy_);
  }

 private:
  bool link(NodeId sent, NodeId own, bool stays) {
    if (policy_.partners[sent] != no_node || is_taken_[own] || own >= own_.captured.origins.end())
      return false;
    policy_.partners.set(sent, own);
    is_taken_.set(own, true);
    if (stays) policy_.is_opaque.set(sent, true);
    return true;
  }

  void link_environments() {
    const Roots& own = own_.captured.roots;
    const Datum environment =
        own.find(own.contains(root::module_globals) ? root::module_globals : root::globals)->second;
    for (const auto& entry : delivery_.view.captured.roots) {
      policy_.partners.set(entry.second.node(), environment.node());
      policy_.is_opaque.set(entry.second.node(), true);
    }
  }

  void link_loans() {
    const bool stay = delivery_.way == Crossing::up_again;
    link(delivery_.shared.node(), own_.captured.extras[own_shared].node(), stay);
    const Datum own_list = own_.captured.extras[own_loans];
    for (const auto& [table, place] : delivery_.loans) {
      const Datum own =
          own_list.is_node() ? own_.graph.at(own_list.node(), own_.graph, Datum::of_integer(place)) : Datum();
      if (is_table(own_.graph, own)) link(table, own.node(), stay || delivery_.stays_behind[table]);
      // Each has a copy, also where only something that stays led to it.
      if (delivery_.way != Crossing::down) policy_.values.push_back(Datum::of_node(table));
    }
  }

  /// On the way down, what the receiver has lent comes back. Of the rest, it takes what the sender has
  /// changed.
  bool takes_contents(NodeId sent, NodeId own) const {
    if (delivery_.way != Crossing::down) return delivery_.way != Crossing::up_again;
    return was_lent_[own] ||
           (delivery_.view.has_changed(sent) && (delivery_.is_data[sent] || !own_.has_changed(own)));
  }

  void link_modules() {
    if (delivery_.files.empty()) return;
    Walk walk(own_.graph);
    walk.reach(own_.captured.extras[own_shared]);
    walk.follow_edges([&](Edge, NodeId child, bool) { was_lent_.set(child, true); });
    const NodeMap<bool> holds_private = find_holders_of_private_values(own_, makers_);

    const Side sender = delivery_.view.side();
    const Side receiver = own_.side();
    const Evidence evidence(sender, receiver);
    Pairing pairing(sender, receiver, evidence, nullptr, nullptr);
    pairing.pair_roots();
    for (const auto& [label, cell] : delivery_.view.locals) {
      const auto own = own_.locals.find(label);
      if (own == own_.locals.end()) continue;
      if (root::name_of_local(label) == "_ENV") link(cell.node(), own->second.node(), true);
      pairing.link(cell.node(), own->second.node());
    }
    pairing.run();
    for (const NodeId id : delivery_.nodes) {
      const NodeId own = pairing.partner(id);
      const bool is_code =
          graph_.has(id, Tag::fn) || graph_.has(id, Tag::thread) || graph_.has(id, Tag::native);
      const bool stays = own != no_node && !is_code &&
                         (delivery_.stays_behind[id] || holds_private[own] || !takes_contents(id, own));
      // What holds it may stay as it is.
      if (own != no_node && link(id, own, stays) && !stays && !is_code)
        policy_.values.push_back(Datum::of_node(id));
      if (delivery_.stays_behind[id] && policy_.partners[id] == no_node)
        define_refused(graph_, id,
                       {"it holds a function of a script, which stays in its state", "put that in a module"});
    }
    refuse_unsavable(graph_);
  }

  /// What the new state's boot put in `game.shared` stays, where the sender has nothing under that name.
  void keep_defaults() {
    std::vector<NodeId> tables = {delivery_.shared.node()};
    // NOLINTNEXTLINE(*-loop-convert): it grows meanwhile.
    for (std::size_t next = 0; next < tables.size(); ++next) {
      std::vector<Field> defaults;
      for (const auto [key, value] : own_.graph.fields(policy_.partners[tables[next]])) {
        if (!key.is(Kind::string)) continue;
        const Datum sent = graph_.at(tables[next], own_.graph, key);
        if (sent.is_nil()) defaults.push_back({graph_.adopt(own_.graph, key), as_it_is(value)});
        const bool are_plain = is_table(graph_, sent) && is_table(own_.graph, value) &&
                               !delivery_.view.is_of_module(sent.node()) &&
                               makers_.of(own_.captured.origins.stamp(value.node())) == nullptr &&
                               !graph_.has(sent.node(), Tag::host) &&
                               !own_.captured.origins.opaque.contains(value.node());
        if (are_plain && !have_different_ids(graph_, sent, own_.graph, value) &&
            link(sent.node(), value.node(), false))
          tables.push_back(sent.node());
      }
      if (!defaults.empty()) graph_.set_entries(tables[next], defaults);
    }
  }

  /// One of the receiver's values, as one of the delivery.
  Datum as_it_is(Datum own) {
    if (!own.is_node()) return graph_.adopt(own_.graph, own);
    const Datum name = own_.graph.get(own, Tag::name);
    if (!name.is_nil()) return graph_.add_record({{Tag::name, graph_.adopt(own_.graph, name)}});
    const NodeId id = graph_.add_node();
    policy_.partners.set(id, own.node());
    policy_.is_opaque.set(id, true);
    return Datum::of_node(id);
  }

  Delivery& delivery_;
  Graph& graph_;
  const ModuleView& own_;
  const Makers& makers_;
  Policy policy_;
  NodeMap<bool> is_taken_, was_lent_;
};

void note_loans(lua_State* L, Applier& applier, const Delivery& delivery) {
  if (delivery.way == Crossing::down) return clear_table(L, push_registry(L, Registry::lent));
  const int borrowed = push_registry(L, Registry::borrowed);
  for (const auto& [table, place] : delivery.loans) {
    applier.push(Datum::of_node(table));
    lua_rawseti(L, borrowed, place);
  }
}

/// A label that the receiver has already knows its home.
void note_stand_ins(lua_State* L, Applier& applier, const Delivery& delivery) {
  const int labels = push_registry(L, Registry::stand_ins);
  applier.push(delivery.stand_ins);
  for_each_entry(L, labels + 1, [&] {
    lua_pushvalue(L, -2);
    if (lua_rawget(L, labels) != LUA_TNIL) return;
    lua_pushvalue(L, -3);
    lua_pushvalue(L, -3);
    lua_rawset(L, labels);
  });
}

}  // namespace

void receive(Realm& to, Delivery delivery) {
  for (const std::string& file : delivery.files) to.runtime->require_file(file);
  to.take_code(delivery.code);
  const CollectorPause pause(to.L());
  const HeapHeadroom headroom(to.runtime->vm.heap());
  const Makers makers(to);
  const ModuleView own = [&] {
    const auto push_own = [&](lua_State* L) {
      push_registry(L, Registry::shared);
      if (delivery.way != Crossing::down && delivery.way != Crossing::up_again) return lua_pushnil(L);
      push_registry(L, delivery.way == Crossing::down ? Registry::lent : Registry::borrowed);
    };
    protect(to.L(), push_own, 0, own_count);
    const std::shared_ptr<void> pop(nullptr, [&](void*) { lua_pop(to.L(), own_count); });
    return ModuleView(to, makers, own_count, delivery.viewed_files);
  }();

  const Graph& graph = delivery.view.graph;
  const Policy policy = Reception(delivery, own, makers).make_policy();
  FunctionFinder functions(graph, &to.catalog, {});
  Plan plan = resolve(graph, to, functions, policy);
  expect_no_refusals(plan);
  plan.keeps_transient_fields = true;
  const auto finish = [&](lua_State* L, Applier& applier) {
    applier.stamp_new_objects();
    note_loans(L, applier, delivery);
    note_stand_ins(L, applier, delivery);
    applier.push(delivery.data);
  };
  to.apply(graph, plan, own.captured.origins, {}, finish, 1);
}

}  // namespace moonstate::detail
