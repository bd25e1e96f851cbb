// The part of Baseline that knows what no patch may tune.
#include "graph/content.hpp"
#include "upgrade/baseline/baseline.hpp"
#include "vm/heap.hpp"

namespace moonstate::detail {

void Baseline::pin_changes_since(const Graph& earlier, const StateCapture& captured) {
  const auto is_same = [&](Datum now, Datum then) {
    if (!now.is_node() || !then.is_node()) return same_scalar(graph_, now, earlier, then);
    const std::uint64_t stamp = origins_.stamp(now.node());
    return stamp == captured.origins.stamp(then.node()) &&
           (stamp != 0 || content_hash(graph_, now, 0) == content_hash(earlier, then, 0));
  };
  std::unordered_map<std::uint64_t, NodeId> by_stamp;
  for (NodeId id = 0; id < captured.origins.end(); ++id) by_stamp.emplace(captured.origins.stamp(id), id);
  is_pinned_.resize(graph_.size());
  for (NodeId id = 0; id < graph_.size(); ++id) {
    if (roles_[id] != Role::whole) continue;
    const auto then = by_stamp.find(origins_.stamp(id));
    is_pinned_[id] = then == by_stamp.end() ||
                     !std::ranges::equal(graph_.slots(id), earlier.slots(then->second), is_same) ||
                     !std::ranges::equal(graph_.keys(id), earlier.keys(then->second), is_same);
  }
  for (const auto [key, value] : graph_.fields(root(globals_root))) {
    if (key.is(Kind::string) &&
        !is_same(value, earlier.get(captured.roots.at(globals_root).value, graph_.text(key))))
      pinned_globals_.emplace(graph_.text(key));
  }
}

void Baseline::pin(const std::set<std::string>& globals, const std::set<std::uint64_t>& stamps) {
  if (globals.empty() && stamps.empty()) return;
  is_pinned_.resize(graph_.size());
  Walk walk(graph_);
  const auto reach = [&](NodeId id) {
    // The base's tables are older, and belong to no game.
    if (id != no_node && graph_.is_table(id) && origins_.stamp(id) >= Stamp::first_of_play) walk.reach(id);
  };
  for (const std::string& name : globals) {
    pinned_globals_.insert(name);
    reach(node_with_role(graph_.get(Datum::of_node(root(globals_root)), name)));
  }
  for (NodeId id = 0; id < graph_.size(); ++id) {
    if (stamps.contains(origins_.stamp(id))) reach(node_with_role(Datum::of_node(id)));
  }
  walk.visit_each([&](NodeId id) {
    is_pinned_[id] = true;
    roles_[id] = Role::whole;
    // Also one that a local of the same file made, but not another module's.
    for_each_child(graph_, id, [&](Edge, NodeId child) {
      if (roles_[child] != Role::none && maker_of(child) == maker_of(id)) reach(child);
    });
  });
}

}  // namespace moonstate::detail
