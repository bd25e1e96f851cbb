#include "diff/object_keys.hpp"

#include <algorithm>
#include <map>

#include "graph/content.hpp"

namespace moonstate::detail {
namespace {

template <typename Visit>
void for_object_keys(const PairedTable& table, Visit visit) {
  for (std::size_t slot = table.graph.items(table.id).size(); slot < table.graph.slots(table.id).size();
       ++slot) {
    if (const Datum key = table.graph.slot_key(table.id, slot); key.is_node())
      visit(slot, key, table.partners[key.node()]);
  }
}

}  // namespace

std::vector<Match> match_object_keys(const PairedTable& before, const PairedTable& after) {
  constexpr int hash_depth = 3;
  std::map<NodeId, std::size_t> paired;
  std::multimap<std::uint64_t, std::size_t> unpaired;
  for_object_keys(before, [&](std::size_t slot, Datum key, NodeId partner) {
    if (partner != no_node) {
      paired[key.node()] = slot;
    } else {
      unpaired.emplace(content_hash(before.graph, key, hash_depth), slot);
    }
  });

  std::vector<Match> matches;
  std::vector<std::size_t> added;
  for_object_keys(after, [&](std::size_t slot, Datum key, NodeId partner) {
    if (partner != no_node) {
      const auto old = paired.extract(partner);
      return matches.push_back({old ? old.mapped() : Match::absent, slot});
    }
    const std::uint64_t hash = content_hash(after.graph, key, hash_depth);
    const auto twin = unpaired.lower_bound(hash);
    if (twin == unpaired.end() || twin->first != hash) return added.push_back(slot);
    matches.push_back({unpaired.extract(twin).mapped(), slot});
  });

  std::vector<std::size_t> removed;
  for (const auto& entry : unpaired) removed.push_back(entry.second);
  std::ranges::sort(removed);
  const std::size_t count = std::max(added.size(), removed.size());
  added.resize(count, Match::absent);
  removed.resize(count, Match::absent);
  for (std::size_t i = 0; i < count; ++i) matches.push_back({removed[i], added[i]});
  for (const auto& entry : paired) matches.push_back({entry.second, Match::absent});
  return matches;
}

}  // namespace moonstate::detail
