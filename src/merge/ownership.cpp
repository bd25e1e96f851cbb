#include "merge/ownership.hpp"

#include <algorithm>

#include "document/keys.hpp"
#include "graph/content.hpp"

namespace moonstate::detail {

Ownership::Ownership(SavedState& state, const Pairing& pairing, const Usage& usage, const Graph& boot,
                     const Pins& pins)
    : state_(state),
      graph_(state.graph),
      pairing_(pairing),
      usage_(usage),
      pins_(pins),
      globals_(state.root(root::globals)) {
  for (const auto& [label, value] : state.roots) {
    labels_.emplace(value.node(), label);
    is_root_.set(value.node(), true);
  }
  read_boot();
  find_held();
  find_loops();
  pin(boot, pins);
}

void Ownership::read_boot() {
  constexpr std::size_t most_names = 8;
  std::map<std::pair<std::uint32_t, std::string_view>, std::uint32_t> longer_lists;
  const auto add_name = [&](NodeId id, std::string_view name) {
    const auto own = names_of(id);
    if (name.empty() || own.size() >= most_names || std::ranges::count(own, name) != 0) return;
    const auto [longer, is_new] = longer_lists.try_emplace({names_[id], name}, name_lists_.size());
    if (is_new) name_lists_.emplace_back(own.begin(), own.end()).push_back(name);
    names_.set(id, longer->second);
  };
  std::vector<std::pair<NodeId, NodeId>> sole_holders;
  Walk walk(graph_);
  for (const auto& [label, value] : state_.roots) {
    walk.reach(value);
    if (root::is_local(label)) add_name(value.node(), root::name_of_local(label));
    if (label == root::shared) add_name(value.node(), key::shared);
    if (label == root::globals || label == root::shared || label == root::kept)
      is_of_globals_.set(value.node(), true);
  }
  walk.visit_each([&](NodeId id) {
    const NodeId then = state_.was[id];
    if (then == no_node) return;
    const bool has_changed = state_.has_changed(id);
    if (has_changed) is_touched_.set(id, true);
    if (has_changed && graph_.is_table(id) && (!is_root_[id] || !names_of(id).empty()))
      is_in_play_.set(id, true);
    for_each_child(graph_, then, [&](Edge edge, NodeId child) {
      const Datum name = graph_.slot_key(then, edge.slot);
      if (name.is(Kind::string) && !graph_.has(child, Tag::fn)) add_name(child, graph_.text(name));
      if ((name == Tag::cell || name.is(Kind::integer)) && !graph_.has(child, Tag::fn)) {
        for (const std::string_view own : names_of(id)) add_name(child, own);
      }
      if (!walk.reach(child)) return;
      if (is_of_globals_[id] && graph_.is_table(child)) is_of_globals_.set(child, true);
      if (pairing_.is_shared(child) && graph_.is_table(child)) return;
      sole_holders.emplace_back(child, id);
      if (is_in_play_[id] && graph_.is_table(child) && name != Tag::meta) is_in_play_.set(child, true);
    });
  });
  std::ranges::reverse(sole_holders);
  for (const auto& [child, holder] : sole_holders) {
    if (is_touched_[child]) is_touched_.set(holder, true);
  }
}

void Ownership::find_held() {
  Walk walk(graph_);
  state_.reach_roots(walk, false);
  NodeLinks former_holders;
  walk.visit_each([&](NodeId id) {
    const NodeId then = state_.was[id];
    if (then != no_node && is_touched_[id])
      for_each_child(graph_, then, [&](Edge, NodeId child) { former_holders.set(child, id); });
    for_each_child(graph_, id, [&](Edge, NodeId child) {
      walk.reach(child);
      if (then == no_node || (is_touched_[id] && former_holders[child] != id)) is_held_.set(child, true);
    });
    if (graph_.has(id, Tag::frames)) waiting_.push_back(id);
  });
}

void Ownership::find_loops() {
  for (const NodeId thread : waiting_) {
    for (const auto [place, frame] : graph_.entries(graph_.get(Datum::of_node(thread), Tag::frames))) {
      const Datum function = graph_.get(frame, key::function);
      const FunctionCode* code =
          is_closure(graph_, function) ? state_.functions.find(function.node()).code : nullptr;
      const auto names =
          code == nullptr ? usage_.looped.end() : usage_.looped.find({code->file, code->index});
      if (names == usage_.looped.end()) continue;
      looped_.insert(names->second.begin(), names->second.end());
      for (const Field& held : graph_.entries(graph_.get(frame, key::registers))) {
        if (const Datum value = inside_cell(graph_, held.value); value.is_node())
          is_looped_.set(value.node(), true);
      }
    }
  }
}

void Ownership::pin(const Graph& boot, const Pins& pins) {
  Walk walk(graph_);
  const auto reach = [&](Datum value) {
    if (is_table(graph_, value) && state_.was[value.node()] != no_node && !is_root_[value.node()])
      walk.reach(value);
  };
  for (const std::string& name : pins.globals) reach(graph_.get(Datum::of_node(state_.was[globals_]), name));
  for (const NodeId table : pins.tables) {
    if (pairing_.old_partner(table) != no_node && boot.is_table(table))
      walk.reach(pairing_.old_partner(table));
  }
  walk.visit_each([&](NodeId id) {
    is_pinned_.set(id, true);
    const NodeId then = state_.was[id] == no_node ? id : state_.was[id];
    for_each_child(graph_, then, [&](Edge edge, NodeId child) {
      // What it only refers to, such as a record of a module, has a home of its own.
      const bool is_elsewhere = pairing_.is_shared(child) && state_.maker_of(child) != state_.maker_of(id);
      if (graph_.slot_key(then, edge.slot) != Tag::meta && !is_elsewhere) reach(Datum::of_node(child));
    });
  });
}

std::string_view Ownership::name_of(NodeId holder, const Graph& graph, Datum key) const {
  if (key.is(Kind::string)) return graph.text(key);
  return names_of(holder).empty() || key == Tag::meta ? "" : names_of(holder).front();
}

bool Ownership::has_name_among(NodeId id, const Usage::Names& names) const {
  return std::ranges::any_of(names_of(id), [&](std::string_view name) { return names.contains(name); });
}

bool Ownership::is_pinned(NodeId holder, Datum key) const {
  const std::string_view name = holder == globals_ ? graph_.text_or_empty(key) : "";
  return is_pinned_[holder] || pins_.globals.contains(name);
}

std::string_view Ownership::claim_on(NodeId holder, Datum key) const {
  const std::string_view name = name_of(holder, graph_, key);
  if (is_pinned(holder, key)) return "it is pinned";
  if (state_.is_pinned[holder]) return "play has changed that table";
  if (holder == globals_ && state_.pinned_globals.contains(name)) return "play has changed it";
  constexpr std::string_view is_assigned = "a function assigns it, so it counts as play's";
  if (is_variable(holder))
    return usage_.is_played_with(holder == globals_ ? name : label_of(holder)) ? is_assigned : "";
  if (key == Tag::cell) return usage_.stepped.contains(name) ? is_assigned : "";
  const bool is_writable = (key.is(Kind::string) && usage_.fields_written.contains(name)) ||
                           (!key.is(Kind::tag) && has_name_among(holder, usage_.keys_written));
  return is_in_play_[holder] && is_writable ? "play has changed its table, and a function can write it" : "";
}

std::string_view Ownership::claim_on_items(NodeId table) const {
  if (is_pinned_[table]) return "it is pinned";
  const auto same = [&](Datum a, Datum b) { return state_.is_same(a, b); };
  if (state_.is_pinned[table] ||
      !std::ranges::equal(graph_.items(table), graph_.items(state_.was[table]), same))
    return "play has changed that list";
  return is_in_play_[table] && has_name_among(table, usage_.lists_written)
             ? "play has changed its table, and a function can write it"
             : "";
}

std::string_view Ownership::claim_on_places(NodeId table) const {
  if (is_looped_[table] || has_name_among(table, looped_)) return "a waiting loop goes over that list";
  for (const std::string_view name : names_of(table)) {
    const auto indexes = usage_.indexes.find(name);
    if (indexes != usage_.indexes.end() && std::ranges::any_of(indexes->second, [&](std::string_view index) {
          return usage_.played_names.contains(index);
        }))
      return "a function indexes that list by a variable of play's";
  }
  return "";
}

}  // namespace moonstate::detail
