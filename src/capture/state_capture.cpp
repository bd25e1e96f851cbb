#include "capture/state_capture.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "capture/code_catalog.hpp"
#include "graph/walk.hpp"
#include "vm/heap.hpp"

namespace moonstate::detail {

namespace {

/// Which of 512 stamps in a row are there. Counting bits gives ranks without a sort of the objects.
struct StampBlock {
  static constexpr int bits = 9;

  std::uint64_t number = 0;
  std::array<std::uint64_t, 8> words{};
  /// For each word, the last rank before it.
  std::array<std::uint32_t, 8> ranks{};
};

}  // namespace

Roots find_file_locals(const Graph& graph, const Origins& origins, std::uint64_t younger_than) {
  Roots locals;
  std::unordered_set<const FunctionCode*> seen;
  for (const auto [id, code] : origins.closures) {
    if (origins.stamp(id) <= younger_than || !seen.insert(code).second ||
        origins.repeated_files.contains(code->file))
      continue;
    for (const UpvalueFacts& upvalue : code->facts.upvalues) {
      if (upvalue.file_level)
        locals.emplace(code->file + ":" + upvalue.name, graph.get(Datum::of_node(id), upvalue.name));
    }
  }
  return locals;
}

void rank_by_age(Graph& graph, const Origins& origins, const std::vector<NodeId>& nodes,
                 std::uint32_t& last_rank) {
  std::vector<StampBlock> blocks;
  std::unordered_map<std::uint64_t, std::uint32_t> places;
  graph.births.resize(graph.size());
  std::uint32_t place = 0;
  for (const NodeId id : nodes) {
    const std::uint64_t stamp = origins.stamp(id);
    if (blocks.empty() || blocks[place].number != stamp >> StampBlock::bits) {
      place = places.try_emplace(stamp >> StampBlock::bits, blocks.size()).first->second;
      if (place == blocks.size()) blocks.push_back({stamp >> StampBlock::bits});
    }
    blocks[place].words[stamp / 64 % 8] |= std::uint64_t{1} << stamp % 64;
    graph.births[id].rank = place;
  }
  std::vector<std::pair<std::uint64_t, std::uint32_t>> in_order(places.begin(), places.end());
  std::ranges::sort(in_order);
  for (const auto& entry : in_order) {
    StampBlock& block = blocks[entry.second];
    for (std::size_t word = 0; word < block.words.size(); ++word)
      block.ranks[word] =
          std::exchange(last_rank, last_rank + static_cast<std::uint32_t>(std::popcount(block.words[word])));
  }
  for (const NodeId id : nodes) {
    const std::uint64_t stamp = origins.stamp(id);
    const StampBlock& block = blocks[graph.births[id].rank];
    const std::size_t word = stamp / 64 % 8;
    graph.births[id] = {block.ranks[word] +
                        static_cast<std::uint32_t>(std::popcount(block.words[word] << (63 - stamp % 64)))};
  }
}

void rank_all_by_age(Graph& graph, const Origins& origins, std::uint32_t& last_rank) {
  std::vector<NodeId> nodes;
  nodes.reserve(origins.objects.size());
  for (NodeId id = origins.first; id < origins.end(); ++id) {
    if (origins.stamp(id) != 0 && !origins.object(id).is_cell()) nodes.push_back(id);
  }
  rank_by_age(graph, origins, nodes, last_rank);
}

Pins Pins::find(const Origins& origins, const std::set<std::string>& globals,
                const std::set<std::uint64_t>& stamps) {
  Pins pins{{globals.begin(), globals.end()}, {}};
  for (NodeId id = origins.first; !stamps.empty() && id < origins.end(); ++id) {
    if (stamps.contains(origins.stamp(id))) pins.tables.push_back(id);
  }
  return pins;
}

Boot Boot::of(Graph graph, StateCapture captured, Pins pins) {
  Origins& origins = captured.origins;
  captured.roots.merge(find_file_locals(graph, origins));
  std::vector<NodeId> objects;
  Walk walk(graph);
  for (const auto& entry : captured.roots) walk.reach(entry.second);
  walk.visit_each([&](NodeId id) {
    // What a coroutine or a C closure holds is play's from the start.
    if (graph.has(id, Tag::thread) || graph.has(id, Tag::native) || graph.has(id, Tag::refused))
      graph.define(id, {}, std::array{Field{Tag::opaque, Datum::of_boolean(true)}});
    if (origins.stamp(id) != 0) objects.push_back(id);
    for_each_child(graph, id, [&](Edge, NodeId child) { walk.reach(child); });
  });
  std::uint32_t last_rank = 0;
  rank_by_age(graph, origins, objects, last_rank);
  for (NodeId id = 0; id < origins.end(); ++id) {
    const std::uint32_t rank = graph.birth(id).rank;
    origins.stamps[id] = rank == 0 ? 0 : Stamp::of_rank(rank);
  }
  std::erase_if(origins.closures,
                [&](const Origins::Closure& closure) { return origins.stamp(closure.node) == 0; });
  return {Baseline::of_capture(std::move(graph), captured.roots), std::move(origins), std::move(pins),
          std::move(captured.files_run_by_path)};
}

}  // namespace moonstate::detail
