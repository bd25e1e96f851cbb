#include "base/fail.hpp"
#include "document/keys.hpp"
#include "document/refusal.hpp"
#include "graph/content.hpp"
#include "graph/function_name.hpp"
#include "graph/walk.hpp"
#include "realm/crossing/crossing.hpp"
#include "vm/layout/collector_pause.hpp"

namespace moonstate::detail {
namespace {

/// The values that a sender captures.
enum Sent : std::uint8_t { sent_data, sent_shared, sent_labels, sent_loans, sent_count };

bool is_private_closure(const ModuleView& view, const Makers& makers, NodeId id) {
  const Origins& origins = view.captured.origins;
  const FunctionCode* code =
      !origins.closures.empty() && view.graph.has(id, Tag::fn) ? origins.code_of(id) : nullptr;
  return code != nullptr && makers.is_private(code->file);
}

/// The modules that have made what some values lead to, or whose functions are among that.
std::set<std::string> find_modules(const ModuleView& view, const Makers& makers) {
  const Origins& origins = view.captured.origins;
  std::set<std::string> files;
  const auto has_maker = [&](std::uint64_t stamp) { return makers.of(stamp) != nullptr; };
  if (origins.closures.empty() && std::ranges::none_of(origins.stamps, has_maker)) return files;
  Walk walk(view.graph);
  for (const Sent value : {sent_data, sent_shared}) walk.reach(view.captured.extras[value]);
  const Makers::Module* last = nullptr;
  walk.visit_each([&](NodeId id) {
    if (is_private_closure(view, makers, id)) return;
    if (const Makers::Module* maker = makers.of(origins.stamp(id)); maker != nullptr && maker != last)
      files.insert((last = maker)->file);
    const FunctionCode* code = view.graph.has(id, Tag::fn) ? origins.code_of(id) : nullptr;
    if (code != nullptr && code->file.ends_with(".lua") && !origins.repeated_files.contains(code->file))
      files.insert(code->file);
    for_each_child(view.graph, id, [&](Edge, NodeId child) { walk.reach(child); });
  });
  return files;
}

NodeMap<bool> find_data(const Delivery& delivery) {
  const Graph& graph = delivery.view.graph;
  NodeMap<bool> is_data;
  Walk walk(graph);
  for (const Datum value : {delivery.shared, delivery.data}) walk.reach(value);
  walk.visit_each([&](NodeId id) {
    is_data.set(id, true);
    if (!graph.is_table(id)) return;
    for_each_child(graph, id, [&](Edge edge, NodeId child) {
      if (graph.slot_key(id, edge.slot) != Tag::meta) walk.reach(child);
    });
  });
  return is_data;
}

/// Cuts off what stays behind, and marks what cannot go. Returns how many of the nodes `shared` leads to.
std::size_t list_nodes(Delivery& delivery, const Makers& makers) {
  ModuleView& view = delivery.view;
  Graph& graph = view.graph;
  const NodeMap<bool> holds_private = find_holders_of_private_values(view, makers);
  Walk walk(graph);
  const auto take = [&](NodeId id) {
    delivery.nodes.push_back(id);
    if (holds_private[id] && !delivery.is_data[id]) {
      delivery.stays_behind.set(id, true);
      graph.define(id, {},
                   graph.has(id, Tag::cell) ? std::vector{Field{Tag::cell, {}}} : std::vector<Field>());
    } else if (is_private_closure(view, makers, id)) {
      const FunctionCode& code = *view.captured.origins.code_of(id);
      define_refused(graph, id,
                     {fmt::format("it is {}, which stays in its state", describe_function(code.title)),
                      "put it in a module", code.file, code.facts.line});
    }
    for_each_child(graph, id, [&](Edge, NodeId child) { walk.reach(child); });
  };
  walk.reach(delivery.shared);
  walk.visit_each(take);
  const std::size_t of_shared = delivery.nodes.size();
  walk.reach(delivery.data);
  walk.visit_each(take);

  std::vector<Field> labels = graph.entries(view.captured.extras[sent_labels]);
  std::erase_if(labels, [&](const Field& label) {
    return !label.key.is_node() || !walk.has_reached(label.key.node());
  });
  // Its home is in this state.
  for (const Field& label : labels) graph.set(label.value, key::home, {});
  walk.reach(delivery.stand_ins = graph.add_record(labels));
  walk.visit_each(take);
  return of_shared;
}

/// Upward, it lends the tables of `game.shared`; otherwise it finds those that were borrowed.
void settle_loans(Realm& from, Delivery& delivery, std::size_t of_shared) {
  const ModuleView& view = delivery.view;
  const bool lends = delivery.way == Crossing::up || delivery.way == Crossing::up_again;
  NodeMap<lua_Integer> places;
  lua_Integer count = 0;
  for (const auto [place, table] : view.graph.entries(view.captured.extras[sent_loans])) {
    if (table.is_node() && place.is(Kind::integer)) places.set(table.node(), place.integer());
    if (place.is(Kind::integer)) count = std::max<lua_Integer>(count, place.integer());
  }
  std::vector<std::pair<NodeId, lua_Integer>> new_loans;
  for (std::size_t at = 0; at < delivery.nodes.size(); ++at) {
    const NodeId id = delivery.nodes[at];
    const bool can_be_lent =
        lends && at < of_shared && id != delivery.shared.node() && id < view.captured.origins.end() &&
        view.captured.origins.object(id).type == Raw::table &&
        (!view.is_of_module(id) || delivery.is_data[id]) && !view.captured.origins.opaque.contains(id);
    if (places[id] != 0) {
      delivery.loans.emplace_back(id, places[id]);
    } else if (can_be_lent) {
      delivery.loans.push_back(new_loans.emplace_back(id, ++count));
    }
  }
  if (!lends) return;
  protect(from.L(), [&](lua_State* L) {
    const int lent = push_registry(L, Registry::lent);
    if (delivery.way == Crossing::up) clear_table(L, lent);
    for (const auto& [id, place] : new_loans) {
      push_raw(L, view.captured.origins.object(id).raw());
      lua_rawseti(L, lent, place);
    }
  });
}

}  // namespace

NodeMap<bool> find_holders_of_private_values(const ModuleView& view, const Makers& makers) {
  const Graph& graph = view.graph;
  const NodeId end = view.captured.origins.end();
  std::vector<NodeId> queue;
  for (NodeId id = 0; id < end; ++id) {
    if (graph.has(id, Tag::refused) || is_private_closure(view, makers, id)) queue.push_back(id);
  }
  NodeMap<bool> is_met, holds;
  std::vector<std::vector<NodeId>> parents(queue.empty() ? 0 : end);
  for (NodeId id = 0; id < parents.size(); ++id) {
    if (!is_private_closure(view, makers, id))
      for_each_child(graph, id, [&](Edge, NodeId child) { parents[child].push_back(id); });
  }
  // NOLINTNEXTLINE(*-loop-convert): it grows meanwhile.
  for (std::size_t next = 0; next < queue.size(); ++next) {
    for (const NodeId parent : parents[queue[next]]) {
      if (is_met[parent]) continue;
      is_met.set(parent, true);
      const bool can_stay =
          view.is_of_module(parent) && (graph.is_table(parent) || graph.has(parent, Tag::cell));
      can_stay ? holds.set(parent, true) : queue.push_back(parent);
    }
  }
  return holds;
}

Delivery send(Realm& from, Crossing way) {
  lua_State* L = from.L();
  const std::shared_ptr<void> pop(nullptr, [L, top = lua_gettop(L) - 1](void*) { lua_settop(L, top); });
  const CollectorPause pause(L);
  const HeapHeadroom headroom(from.runtime->vm.heap());
  const auto push_rest = [&](lua_State* inner) {
    push_registry(inner, Registry::shared);
    push_registry(inner, Registry::stand_ins);
    if (way == Crossing::up) return lua_pushnil(inner);
    push_registry(inner, way == Crossing::up_again ? Registry::lent : Registry::borrowed);
  };
  protect(L, push_rest, 0, sent_count - 1);

  const Makers makers(from);
  ModuleView view(from, makers, sent_count, {});
  std::set<std::string> files = find_modules(view, makers);
  std::set<std::string> viewed = files;
  if (!files.empty()) view = ModuleView(from, makers, sent_count, viewed);
  if (!files.empty() && !view.explains(std::span(view.captured.extras).first(sent_labels)))
    view = ModuleView(from, makers, sent_count, viewed = makers.files());
  Delivery delivery{way, std::move(view)};
  delivery.viewed_files = std::move(viewed);
  Graph& graph = delivery.view.graph;
  const StateCapture& captured = delivery.view.captured;
  delivery.files = std::move(files);
  delivery.shared = captured.extras[sent_shared];
  delivery.data = captured.extras[sent_data];
  delivery.code = Realm::code_of(captured.origins);
  delivery.is_data = find_data(delivery);
  const std::size_t of_shared = list_nodes(delivery, makers);
  for (const auto& [label, table] : captured.roots) {
    if (delivery.is_data[table.node()] && makers.is_private(label))
      define_refused(graph, table.node(),
                     {"it is a script's `_G`, which stays in its state", "hand over the values in it"});
  }
  graph.root =
      graph.add_record({{graph.intern(key::shared), delivery.shared}, {graph.intern("data"), delivery.data}});
  refuse_unsavable(graph);
  std::uint32_t last_rank = 0;
  rank_all_by_age(graph, captured.origins, last_rank);
  settle_loans(from, delivery, of_shared);
  return delivery;
}

}  // namespace moonstate::detail
