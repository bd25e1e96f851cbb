#include <algorithm>
#include <deque>
#include <moonstate/diff.hpp>
#include <nlohmann/json.hpp>
#include <ostream>

#include "base/fail.hpp"
#include "diff/listing.hpp"
#include "diff/path_tree.hpp"
#include "document/document.hpp"
#include "json/host_json.hpp"

namespace moonstate {
namespace {

using namespace detail;

/// Gives each object one home: its first array slot, or else its shallowest path.
class Homes {
 public:
  struct Home {
    PathTree::Id path_id = PathTree::none;
    NodeId parent = no_node;
    std::size_t slot = 0;
    bool is_key = false;
  };

  Homes(const Graph& graph, const std::vector<Section>& sections) : graph_(graph), homes_(graph.size()) {
    const Sharing uses(graph);
    for (const Section& section : sections) {
      starts.push_back(paths.start(section.steps));
      if (!section.value.is_node()) continue;
      std::deque<std::pair<NodeId, Home>> near = {
          {section.value.node(), {starts.back(), no_node, starts.size()}}};
      std::deque<std::pair<NodeId, Home>> later;
      while (!near.empty() || !later.empty()) {
        auto& queue = near.empty() ? later : near;
        const auto [id, home] = queue.front();
        queue.pop_front();
        if (!settle(id, home)) continue;
        for (std::size_t slot = 0; slot < graph.slots(id).size(); ++slot) {
          const Datum key = graph.slot_key(id, slot);
          const Datum value = graph.slots(id)[slot];
          if (key.is_node()) later.push_back({key.node(), {PathTree::none, id, slot, true}});
          if (value.is_node())
            (uses.is_item[value.node()] && slot >= graph.items(id).size() ? later : near)
                .push_back({value.node(), {PathTree::none, id, slot}});
        }
      }
    }
  }

  const Home& of(NodeId id) const { return homes_[id]; }

  PathTree paths;
  std::vector<PathTree::Id> starts;
  /// Parents before their children.
  std::vector<NodeId> order;

 private:
  bool settle(NodeId id, Home home) {
    if (homes_[id].path_id != PathTree::none) return false;
    if (home.parent != no_node)
      home.path_id = paths.extend(homes_[home.parent].path_id, graph_, home.parent, home.slot, home.is_key);
    homes_[id] = home;
    order.push_back(id);
    return true;
  }

  const Graph& graph_;
  std::vector<Home> homes_;
};

class Lister {
 public:
  using Take = std::function<void(const std::string&, const std::string&)>;
  Lister(const Take& take, const Graph& graph, Homes& homes) : take_(take), graph_(graph), homes_(homes) {}

  void list(Datum value, PathTree::Id start) {
    line(value, start, value.is_node() && homes_.of(value.node()).path_id == start);
    while (!open_.empty()) {
      const NodeId id = open_.back().first;
      const std::size_t turn = open_.back().second++;
      if (turn == 2 * graph_.slots(id).size()) {
        open_.pop_back();
        continue;
      }
      // Each slot has two turns: for a key that is an object, and for the value.
      const std::size_t slot = turn / 2;
      const bool is_key = turn % 2 == 0;
      const Datum key = graph_.slot_key(id, slot);
      const Datum part = is_key ? key : graph_.slots(id)[slot];
      if ((is_key && !key.is_node()) || is_in_description(key)) continue;
      const Homes::Home* home = part.is_node() ? &homes_.of(part.node()) : nullptr;
      const bool is_home =
          home != nullptr && home->parent == id && home->slot == slot && home->is_key == is_key;
      line(part,
           is_home ? home->path_id : homes_.paths.extend(homes_.of(id).path_id, graph_, id, slot, is_key),
           is_home);
    }
  }

 private:
  static bool is_in_description(Datum key) {
    return key.is(Kind::tag) && (key.tag() == Tag::thread || key.tag() <= Tag::type);
  }

  void line(Datum value, PathTree::Id path_id, bool is_home) {
    std::string text = describe(graph_, value);
    if (value.is_node() && !is_home && !graph_.has(value.node(), Tag::name))
      text = fmt::format("<same as {}>", homes_.paths.spell(homes_.of(value.node()).path_id));
    if (is_home) open_.emplace_back(value.node(), 0);
    const bool speaks_for_itself =
        is_home && graph_.slots(value.node()).size() > (graph_.has(value.node(), Tag::boot) ? 1U : 0U) &&
        (graph_.is_table(value.node()) || graph_.has(value.node(), Tag::cell));
    if (!speaks_for_itself) take_(homes_.paths.spell(path_id), text);
  }

  const Take& take_;
  const Graph& graph_;
  Homes& homes_;
  std::vector<std::pair<NodeId, std::size_t>> open_;
};

std::size_t json_size(const Graph& graph, Datum value) {
  if (value.is(Kind::string)) return value.size() + 3;
  return value.is_node() || value.is(Kind::tag) ? 3 : spell(graph, value).size() + 1;
}

}  // namespace

void show(std::ostream& out, const Snapshot& snapshot, std::string_view path) {
  list_values(snapshot, path,
              [&](const std::string& own, const std::string& text) { out << own << " = " << text << '\n'; });
}

void detail::list_values(const Snapshot& snapshot, std::string_view path, const Lister::Take& take) {
  const std::vector<Section> sections = select(snapshot.view(), path);
  Homes homes(snapshot.view(), sections);
  Lister lister(take, snapshot.view(), homes);
  for (std::size_t i = 0; i < sections.size(); ++i) lister.list(sections[i].value, homes.starts[i]);
}

Snapshot extract(const Snapshot& snapshot, std::string_view path) {
  if (path.empty()) return snapshot;
  const Datum part = select(snapshot.view(), path).front().value;
  Graph graph = snapshot.view();
  graph.births.clear();
  Document::set_value(graph, part);
  return Snapshot(Document(std::move(graph)));
}

nlohmann::json scalar_at(const Snapshot& snapshot, std::string_view path) {
  const std::vector<Section> found = select(snapshot.view(), path);
  if (found.size() != 1 || found[0].value.is_node()) fail("{} is no boolean, number or string", path);
  return to_json(snapshot.view(), found[0].value);
}

std::vector<PathSize> sizes(const Snapshot& snapshot, std::string_view path, std::size_t count) {
  const Graph& graph = snapshot.view();
  Homes homes(graph, select(graph, path));
  struct Part {
    std::size_t bytes = 0, values = 0;
    PathTree::Id path_id = PathTree::none;
  };
  // Long strings are parts too, after the nodes.
  constexpr std::size_t long_string = 256;
  std::vector<Part> parts(graph.size());
  for (auto id = homes.order.rbegin(); id != homes.order.rend(); ++id) {
    const Homes::Home& home = homes.of(*id);
    Part part{parts[*id].bytes, parts[*id].values + graph.slots(*id).size(), home.path_id};
    for (const Datum key : graph.keys(*id)) part.bytes += json_size(graph, key);
    for (std::size_t slot = 0; slot < graph.slots(*id).size(); ++slot) {
      const std::size_t bytes = json_size(graph, graph.slots(*id)[slot]);
      part.bytes += bytes;
      if (bytes >= long_string)
        parts.push_back({bytes, 1, homes.paths.extend(home.path_id, graph, *id, slot)});
    }
    parts[*id] = part;
    if (home.parent != no_node)
      parts[home.parent] = {parts[home.parent].bytes + part.bytes, parts[home.parent].values + part.values};
  }
  std::erase_if(parts, [](const Part& part) { return part.path_id == PathTree::none; });
  const auto end = parts.begin() + static_cast<std::ptrdiff_t>(std::min(count, parts.size()));
  std::partial_sort(parts.begin(), end, parts.end(), [](const Part& a, const Part& b) {
    return std::pair(b.bytes, a.path_id) < std::pair(a.bytes, b.path_id);
  });
  std::vector<PathSize> largest;
  for (auto part = parts.begin(); part != end; ++part)
    largest.push_back({homes.paths.spell(part->path_id), part->bytes, part->values});
  return largest;
}

}  // namespace moonstate
