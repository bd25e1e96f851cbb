#include <algorithm>
#include <map>
#include <moonstate/diff.hpp>

#include "base/fail.hpp"
#include "document/sections.hpp"
#include "graph/path.hpp"

namespace moonstate {
namespace {

using namespace detail;

/// The nodes that stand at the same paths in both graphs.
std::vector<std::pair<NodeId, NodeId>> pair_in_step(const Graph& before, const Graph& after) {
  std::vector<std::pair<NodeId, NodeId>> pairs;
  std::vector<bool> is_met(after.size());
  const auto meet = [&](Datum a, Datum b) {
    if (!a.is_node() || !b.is_node() || is_met[b.node()]) return;
    is_met[b.node()] = true;
    pairs.emplace_back(a.node(), b.node());
  };
  std::map<std::vector<std::string>, Datum> old_sections;
  for (Section& section : sections_of(before)) old_sections.emplace(std::move(section.steps), section.value);
  for (const Section& section : sections_of(after)) meet(old_sections[section.steps], section.value);
  // NOLINTNEXTLINE(*-loop-convert): it grows meanwhile.
  for (std::size_t next = 0; next < pairs.size(); ++next) {
    const auto [a, b] = pairs[next];
    if (before.slots(a).size() != after.slots(b).size()) continue;
    for (std::size_t slot = 0; slot < after.slots(b).size(); ++slot) {
      meet(before.slot_key(a, slot), after.slot_key(b, slot));
      meet(before.slots(a)[slot], after.slots(b)[slot]);
    }
  }
  return pairs;
}

std::pair<std::uint32_t, std::uint32_t> where_length_looks(const Graph& graph, NodeId id) {
  const TableLayout* layout = graph.layout(id);
  const auto items = static_cast<std::uint32_t>(graph.items(id).size());
  return layout == nullptr ? std::pair(items, items) : std::pair(layout->array_size, layout->limit);
}

}  // namespace

std::string order_note(const Snapshot& before, const Snapshot& after) {
  const Graph& a = before.view();
  const Graph& b = after.view();
  std::vector<std::pair<NodeId, NodeId>> pairs = pair_in_step(a, b);
  for (const auto& [ours, theirs] : pairs) {
    if (a.has_layouts() && b.has_holes(theirs) &&
        where_length_looks(a, ours) != where_length_looks(b, theirs))
      return fmt::format("{} has holes and was filled in another order, so its `#` may differ",
                         path_to(b, theirs));
  }
  std::erase_if(pairs, [&](const auto& pair) {
    return a.birth(pair.first).rank == 0 || b.birth(pair.second).rank == 0;
  });
  std::ranges::sort(pairs, {}, [&](const auto& pair) { return a.birth(pair.first).rank; });
  const auto swapped = std::ranges::adjacent_find(
      pairs, std::greater(), [&](const auto& pair) { return b.birth(pair.second).rank; });
  if (swapped == pairs.end()) return "";
  PathFinder paths(b);
  const std::string younger = paths.path_to(swapped->second);
  return fmt::format(
      "{} is now created after {}, and `pairs` visits keys that are objects in the order of creation",
      younger, paths.path_to(std::next(swapped)->second));
}

}  // namespace moonstate
