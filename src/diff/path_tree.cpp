#include "diff/path_tree.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/near_name.hpp"
#include "graph/content.hpp"

namespace moonstate::detail {
namespace {

constexpr std::uint32_t steps_at_each_end = 24;

Datum take_step(const Graph& graph, const LocalNames& locals, Datum value, const std::string& step,
                const std::string& so_far) {
  std::vector<std::string> names;
  for (std::size_t slot = 0; value.is_node() && slot < graph.slots(value.node()).size(); ++slot) {
    const NodeId id = value.node();
    const std::string own = locals.step_to(id, slot);
    if (own == step || step_to(graph, id, slot) == step) return graph.slots(id)[slot];
    if (graph.slot_key(id, slot).is_node() && step_to_key(graph, id, slot) == step)
      return graph.slot_key(id, slot);
    if (own.starts_with('.')) names.push_back(own.substr(1));
  }
  fail("{} has no {}{}", so_far, step.substr(step.starts_with('.') ? 1 : 0),
       suggestion(step.substr(1), names));
}

}  // namespace

PathTree::Id PathTree::start(std::span<const std::string> steps) {
  starts_.push_back(join_path(steps));
  paths_.push_back({nullptr, 0, static_cast<std::uint32_t>(starts_.size() - 1), none, none, 0, 0});
  return static_cast<Id>(paths_.size() - 1);
}

PathTree::Id PathTree::extend(Id from, const Graph& graph, NodeId node, std::size_t slot, bool to_key) {
  const Link parent = paths_[from];
  const Id head = parent.depth <= steps_at_each_end ? from : parent.head;
  paths_.push_back({&graph, node, static_cast<std::uint32_t>(slot), from, head,
                    (parent.depth + 1U) & 0x7fffffffU, to_key ? 1U : 0U});
  return static_cast<Id>(paths_.size() - 1);
}

std::string PathTree::last_step(Id path_id) const {
  const Link& last = paths_[path_id];
  if (last.graph == nullptr) return starts_[last.slot];
  if (last.to_key != 0) return step_to_key(*last.graph, last.node, last.slot);
  return names_locals_ ? locals_of(*last.graph).step_to(last.node, last.slot)
                       : step_to(*last.graph, last.node, last.slot);
}

std::string PathTree::spell(Id path_id) const {
  std::string path;
  for (std::uint32_t taken = 0; path_id != none; path_id = paths_[path_id].parent) {
    if (taken++ == steps_at_each_end && paths_[path_id].depth > 2 * steps_at_each_end) {
      path.insert(0, fmt::format(".<{} more>", paths_[path_id].depth - steps_at_each_end));
      path_id = paths_[path_id].head;
    }
    path.insert(0, last_step(path_id));
  }
  return path;
}

Sharing::Sharing(const Graph& graph) : is_shared(graph.size()), is_item(graph.size()) {
  Walk walk(graph);
  walk.reach(graph.root);
  walk.follow_edges([&](Edge edge, NodeId child, bool is_first) {
    if (!is_first) is_shared[child] = true;
    if (edge.slot < graph.items(edge.parent).size()) is_item[child] = true;
  });
}

std::vector<Section> select(const Graph& graph, std::string_view path) {
  std::vector<std::string> steps = parse_path(path);
  std::vector<Section> below;
  std::optional<Section> above;
  std::vector<std::string> names;
  for (const Section& section : sections_of(graph)) {
    const auto [own, typed] = std::ranges::mismatch(section.steps, steps);
    if (typed == steps.end()) below.push_back(section);
    if (own == section.steps.end() && (!above || section.steps.size() > above->steps.size())) above = section;
    names.push_back(section.steps[0].substr(1));
  }
  if (!below.empty() || steps.empty()) return below;
  if (!above)
    fail("the save has no {}{}; a path starts with a state's name", steps[0].substr(1),
         suggestion(steps[0].substr(1), names));
  const LocalNames locals(graph);
  while (above->steps.size() < steps.size()) {
    const std::string& step = steps[above->steps.size()];
    above->value = take_step(graph, locals, inside_cell(graph, above->value), step, join_path(above->steps));
    above->steps.push_back(step);
  }
  above->value = inside_cell(graph, above->value);
  return {*above};
}

}  // namespace moonstate::detail
