#include "capture/state_capture.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "capture/code_catalog.hpp"
#include "graph/walk.hpp"
#include "vm/heap.hpp"

namespace moonstate::detail {

namespace {

using Aged = std::pair<std::uint64_t, NodeId>;

/// A radix sort, over the digits in which the stamps differ.
void sort_by_stamp(std::vector<Aged>& all) {
  constexpr int digit_bits = 11;
  std::uint64_t differing = 0;
  for (const Aged& each : all) differing |= each.first ^ all[0].first;
  std::vector<Aged> sorted(all.size());
  while (differing != 0) {
    const int shift = std::countr_zero(differing);
    constexpr std::uint64_t mask = (1U << digit_bits) - 1;
    differing &= ~(mask << shift);
    std::array<std::uint32_t, mask + 1> places{};
    for (const Aged& each : all) ++places[each.first >> shift & mask];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
    for (const Aged& each : all) sorted[places[each.first >> shift & mask]++] = each;
    all.swap(sorted);
  }
}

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
  std::vector<Aged> by_age;
  by_age.reserve(nodes.size());
  for (const NodeId id : nodes) by_age.emplace_back(origins.stamp(id), id);
  sort_by_stamp(by_age);
  graph.births.resize(graph.size());
  for (const auto& entry : by_age) graph.births[entry.second] = {++last_rank};
}

void rank_all_by_age(Graph& graph, const Origins& origins, std::uint32_t& last_rank) {
  std::vector<NodeId> nodes;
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
