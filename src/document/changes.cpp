#include "document/changes.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "document/keys.hpp"
#include "graph/content.hpp"
#include "graph/expect.hpp"
#include "graph/record_id.hpp"

namespace moonstate::detail {
namespace {

/// Calls `visit(child, its node in the baseline)` for each table that a whole one seems to have kept in its
/// place: under the same key; or in a list, with the same `id` or `name`, or else at the same position.
template <typename Visit>
void guess_children(const Graph& graph, NodeId id, const Baseline& baseline, NodeId boot, Visit visit) {
  const Graph& old = baseline.graph();
  const auto& homes = baseline.owned().homes;
  std::optional<std::unordered_map<std::uint64_t, std::size_t>> by_identity;
  for_each_child(old, boot, [&](Edge edge, NodeId child) {
    if (homes[child] != edge) return;
    Datum guess = graph.at(id, old, old.slot_key(boot, edge.slot));
    const Datum identity =
        edge.slot < old.items(boot).size() ? identity_of(old, Datum::of_node(child)).value : Datum();
    if (!identity.is_nil() && !same_scalar(graph, identity_of(graph, guess).value, old, identity)) {
      if (!by_identity) by_identity = records_by_identity(graph, id);
      const auto found = by_identity->find(content_hash(old, identity, 0));
      guess = found == by_identity->end() ? Datum() : graph.items(id)[found->second];
    }
    if (is_table(graph, guess) && !graph.has(guess.node(), Tag::boot) && !graph.has(guess.node(), Tag::host))
      visit(guess.node(), child);
  });
}

class Folder {
 public:
  Folder(Graph& graph, NodeId first, std::span<const NodeId> boots, const Baseline& baseline)
      : graph_(graph),
        first_(first),
        boots_(boots),
        baseline_(baseline),
        old_(baseline.graph()),
        homes_(baseline.owned().homes),
        is_wanted_(boots.size()) {}

  Changes run() {
    std::vector<NodeId> changed;
    std::vector<NodeId> whole;
    for (NodeId id = first_; id < first_ + boots_.size(); ++id) {
      const NodeId boot = boot_of(id);
      if (boot != no_node && !homes_[boot]) {
        if (has_changed(id, boot)) changed.push_back(id);
        continue;
      }
      if (boot != no_node) whole.push_back(id);
      if (boot == no_node && graph_.has(id, Tag::host) && graph_.slots(id).size() > 1)
        new_hosts_.push_back(id);
      want_children(id);
    }
    for (const NodeId id : changed) want(id);
    while (!wanted_.empty()) {
      const NodeId id = wanted_.back();
      wanted_.pop_back();
      rewrite(id, std::ranges::binary_search(changed, id));
      want_children(id);
    }
    std::ranges::sort(changed, {}, [&](NodeId id) { return rank_of(id); });
    changed.insert(changed.end(), new_hosts_.begin(), new_hosts_.end());
    std::vector<Datum> listed;
    std::ranges::transform(changed, std::back_inserter(listed), Datum::of_node);
    return {listed.empty() ? Datum() : graph_.add_list(listed), list_links(whole)};
  }

 private:
  NodeId boot_of(NodeId id) const { return id - first_ < boots_.size() ? boots_[id - first_] : no_node; }
  std::int64_t rank_of(NodeId id) const {
    return boot_of(id) == no_node ? 0 : baseline_.rank_of(boot_of(id));
  }

  bool is_same(Datum now, Datum then) const {
    if (!now.is_node() || !then.is_node()) return same_scalar(graph_, now, old_, then);
    if (boot_of(now.node()) != no_node) return boot_of(now.node()) == then.node();
    const Datum name = graph_.get(now, Tag::name);
    return !name.is_nil() && same_scalar(graph_, name, old_, old_.get(then, Tag::name));
  }

  bool has_changed(NodeId id, NodeId boot) {
    const auto same = [&](Datum now, Datum then) { return is_same(now, then); };
    if (same_shapes_[graph_.shape(id)] != old_.shape(boot)) {
      if (!std::ranges::equal(graph_.keys(id), old_.keys(boot), same)) return true;
      same_shapes_.set(graph_.shape(id), old_.shape(boot));
    }
    if (graph_.has(id, Tag::data)) {
      return !same_tree(graph_, graph_.get(Datum::of_node(id), Tag::data), old_,
                        old_.get(Datum::of_node(boot), Tag::data)) ||
             !std::ranges::equal(graph_.items(id), old_.items(boot), same);
    }
    return !std::ranges::equal(graph_.slots(id), old_.slots(boot), same) ||
           !same_layout(graph_, id, old_, boot);
  }

  void want(NodeId id) {
    if (boot_of(id) == no_node || homes_[boot_of(id)] || is_wanted_[id - first_]) return;
    is_wanted_[id - first_] = true;
    wanted_.push_back(id);
  }

  void want_children(NodeId id) {
    for_each_child(graph_, id, [&](Edge, NodeId child) { want(child); });
  }

  void rewrite(NodeId id, bool is_changed) {
    std::vector<Datum> items;
    std::vector<Field> fields;
    if (!is_changed) {
      graph_.set_layout(id, std::nullopt);
    } else if (graph_.is_table(id)) {
      list_changes(id, boot_of(id), items, fields);
    } else {
      items.assign(graph_.items(id).begin(), graph_.items(id).end());
      fields = graph_.fields(id);
    }
    fields.push_back({Tag::boot, Datum::of_integer(rank_of(id))});
    graph_.define(id, items, fields);
  }

  void list_changes(NodeId id, NodeId boot, std::vector<Datum>& items, std::vector<Field>& fields) {
    if (!std::ranges::equal(graph_.items(id), old_.items(boot),
                            [&](Datum now, Datum then) { return is_same(now, then); })) {
      items.assign(graph_.items(id).begin(), graph_.items(id).end());
      fields.push_back({Tag::length, Datum::of_integer(std::ssize(items))});
    }
    const std::vector<Field> then = old_.fields(boot);
    const std::size_t first_field = old_.items(boot).size();
    // Objects as keys are written all or none, since some have no name by which to clear them.
    const auto is_object = [](const Field& field) { return field.key.is_node(); };
    const std::vector<Field> now = graph_.fields(id);
    const auto objects = std::ranges::find_if(now, is_object);
    const auto old_objects = std::ranges::find_if(then, is_object);
    std::vector<Datum> cleared;
    if (!std::equal(objects, now.end(), old_objects, then.end(), [&](const Field& a, const Field& b) {
          return is_same(a.key, b.key) && is_same(a.value, b.value);
        })) {
      fields.insert(fields.end(), objects, now.end());
      if (old_objects != then.end()) cleared.push_back(graph_.add_record({}));
    }
    for (const Field& field : std::span(now.begin(), objects)) {
      const auto slot = old_.find_slot(boot, graph_, field.key);
      if (!slot || *slot < first_field || !is_same(field.value, old_.slots(boot)[*slot]))
        fields.push_back(field);
    }
    for (const Field& field : std::span(then.begin(), old_objects)) {
      if (graph_.find_slot(id, old_, field.key)) continue;
      if (field.key == Tag::meta) fields.push_back({Tag::meta, Datum::of_boolean(false)});
      if (!field.key.is(Kind::tag)) cleared.push_back(graph_.adopt(old_, field.key));
    }
    if (!cleared.empty()) fields.push_back({Tag::cleared, graph_.add_list(cleared)});
  }

  Datum list_links(const std::vector<NodeId>& whole) {
    enum class Guess : std::uint8_t { none, right, wrong };
    NodeMap<Guess> guesses;
    std::vector<NodeId> noted;
    for (const NodeId id : whole) {
      guess_children(graph_, id, baseline_, boot_of(id), [&](NodeId child, NodeId boot) {
        // An edit by hand that reorders a list must not move what else refers to its records.
        const bool is_safe =
            !baseline_.owned().is_shared[boot] || homes_[boot].value().slot >= old_.items(boot_of(id)).size();
        if (guesses[child] == Guess::wrong) return;
        guesses.set(child, boot_of(child) == boot && is_safe ? Guess::right : Guess::wrong);
        if (guesses[child] == Guess::wrong) noted.push_back(child);
      });
    }
    std::ranges::copy_if(whole, std::back_inserter(noted), [&](NodeId id) {
      return guesses[id] == Guess::none && homes_[boot_of(id)].value().parent != no_node;
    });
    std::ranges::sort(noted, {}, [&](NodeId id) { return std::pair(rank_of(id), graph_.birth(id).rank); });
    std::vector<Datum> links;
    for (const NodeId id : noted)
      links.insert(links.end(), {Datum::of_node(id), Datum::of_integer(rank_of(id))});
    return links.empty() ? Datum() : graph_.add_list(links);
  }

  Graph& graph_;
  NodeId first_;
  std::span<const NodeId> boots_;
  const Baseline& baseline_;
  const Graph& old_;
  const std::vector<std::optional<Edge>>& homes_;
  /// For a shape of the capture, the last of the baseline's that was found to have the same keys.
  NodeMap<ShapeId, ~ShapeId{0}> same_shapes_;
  std::vector<bool> is_wanted_;
  std::vector<NodeId> wanted_;
  std::vector<NodeId> new_hosts_;
};

class Unfolder {
 public:
  Unfolder(Graph& graph, const Baseline& baseline)
      : graph_(graph), baseline_(baseline), places_(baseline.graph().size(), no_node) {}

  void read_names(std::span<const Datum> starts) {
    Walk walk(graph_);
    for (const Datum start : starts) walk.reach(start);
    walk.visit_each([&](NodeId id) {
      for_each_child(graph_, id, [&](Edge, NodeId child) { walk.reach(child); });
      if (const Datum rank = graph_.get(Datum::of_node(id), Tag::boot); !rank.is_nil()) {
        if (!link(id, node_of(rank))) fail_invalid("two objects have the `$boot` {}", rank.integer());
        named_.push_back(id);
      } else if (graph_.has(id, Tag::host)) {
        new_hosts_.push_back(id);
      }
    });
  }

  void read_links(const Roots& data, Datum links) {
    std::vector<NodeId> whole;
    const auto link_whole = [&](NodeId id, NodeId boot) {
      if (boot != no_node && baseline_.graph().is_table(boot) && link(id, boot)) whole.push_back(id);
    };
    for (const auto& [label, table] : data) link_whole(table.node(), baseline_.root(label));
    const auto listed = expect_list(graph_, links, "`links`");
    for (std::size_t at = 0; at + 1 < listed.size(); at += 2) {
      const NodeId id = expect_table(graph_, listed[at], "an item of `links`");
      if (listed[at + 1] != Datum::of_integer(0)) link_whole(id, node_of(listed[at + 1]));
      is_settled_.set(id, true);
    }
    // NOLINTNEXTLINE(*-loop-convert): it grows meanwhile.
    for (std::size_t next = 0; next < whole.size(); ++next)
      guess_children(graph_, whole[next], baseline_, boots_[whole[next]], link_whole);
  }

  Unfolded finish(const Roots& data, Datum changed) {
    NodeMap<bool> is_listed;
    for (const Datum value : expect_list(graph_, changed, "`$changes`")) {
      if (value.is_node()) is_listed.set(value.node(), true);
    }
    Unfolded state = append_baseline(graph_, baseline_, places_);
    for (const NodeId id : named_) {
      const bool is_only_name = graph_.slots(id).size() == 1 && !is_listed[id];
      const TableLayout* layout = graph_.layout(state.was[id]);
      if (!is_listed[id] && layout != nullptr) graph_.set_layout(id, *layout);
      complete(graph_, id, state.was[id]);
      if (is_only_name) state.was.set(id, id);
    }
    for (const auto& [label, table] : data) state.roots[label] = table;
    for (const NodeId id : new_hosts_)
      state.roots.emplace(
          fmt::format("{}{}", root::host_prefix,
                      expect_text(graph_, graph_.get(Datum::of_node(id), Tag::host), "`$host`")),
          Datum::of_node(id));
    return state;
  }

 private:
  NodeId node_of(Datum rank) const {
    const NodeId boot = baseline_.node_of(static_cast<std::uint64_t>(expect_integer(rank, "`$boot`")));
    if (boot == no_node) fail_invalid("its baseline has no object {}", rank.integer());
    return boot;
  }

  bool link(NodeId id, NodeId boot) {
    if (places_[boot] != no_node || is_settled_[id]) return false;
    places_[boot] = id;
    boots_.set(id, boot);
    is_settled_.set(id, true);
    return true;
  }

  Graph& graph_;
  const Baseline& baseline_;
  std::vector<NodeId> places_;
  NodeLinks boots_;
  NodeMap<bool> is_settled_;
  std::vector<NodeId> named_;
  std::vector<NodeId> new_hosts_;
};

}  // namespace

Changes fold(Graph& graph, NodeId first, std::span<const NodeId> boots, const Baseline& baseline) {
  return Folder(graph, first, boots, baseline).run();
}

Unfolded unfold(Graph& graph, std::span<const Datum> starts, const Roots& data, Changes changes,
                const Baseline& baseline) {
  Unfolder unfolder(graph, baseline);
  unfolder.read_names(starts);
  unfolder.read_links(data, changes.links);
  return unfolder.finish(data, changes.changed);
}

void complete(Graph& graph, NodeId id, NodeId was) {
  const Datum node = Datum::of_node(id);
  std::vector<Datum> items(graph.items(id).begin(), graph.items(id).end());
  std::vector<Field> own = graph.fields(id);
  std::erase_if(own, [](const Field& field) {
    return field.key == Tag::boot || field.key == Tag::length || field.key == Tag::cleared;
  });
  if (!graph.is_table(id)) return graph.define(id, items, own);
  if (!graph.is_table(was) && (!own.empty() || !items.empty()))
    fail_invalid("an object of the baseline that is no table has a table's changes");
  const bool has_items = graph.has(id, Tag::length) || !items.empty();
  const auto listed = expect_list(graph, graph.get(node, Tag::cleared), "`$cleared`");
  const std::vector<Datum> cleared(listed.begin(), listed.end());
  if (!has_items) items.assign(graph.items(was).begin(), graph.items(was).end());
  if (own.empty() && cleared.empty() && !has_items) {
    items.insert(items.end(), graph.values(was).begin(), graph.values(was).end());
    return graph.define_shaped(id, graph.shape(was), items);
  }
  // An empty object among the cleared keys stands for all keys that are objects.
  const bool clears_objects = std::ranges::any_of(cleared, &Datum::is_node);
  std::vector<Field> fields = graph.fields(was);
  std::erase_if(fields, [&](const Field& field) {
    return field.key.is_node() ? clears_objects
                               : field.key.is(Kind::integer) && field.key.bits() - 1 < items.size();
  });
  graph.define(id, items, fields);
  std::vector<Field> entries;
  for (const Datum key : cleared) {
    if (!key.is_node() && !key.is_nil()) entries.push_back({key, {}});
  }
  for (const Field& field : own)
    entries.push_back({field.key, field.key == Tag::meta && field.value == Datum::of_boolean(false)
                                      ? Datum()
                                      : field.value});
  graph.set_entries(id, entries);
}

Unfolded append_baseline(Graph& graph, const Baseline& baseline, std::vector<NodeId>& places) {
  const NodeId first = graph.size();
  Unfolded state;
  for (NodeId boot = 0; boot < places.size(); ++boot) {
    if (places[boot] == no_node) places[boot] = first + boot;
    if (baseline.rank_of(boot) == 0) continue;
    state.was.set(places[boot], first + boot);
    state.boot_ranks.set(places[boot], baseline.rank_of(boot));
  }
  graph.append(baseline.graph(), places);
  for (const auto& [label, value] : baseline.roots())
    state.roots[label] = Datum::of_node(places[value.node()]);
  return state;
}

}  // namespace moonstate::detail
