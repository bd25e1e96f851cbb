#include "json/side_fields.hpp"

#include "json/runs.hpp"

namespace moonstate::detail {

std::string write_order(const Graph& graph, const Traversal& traversal) {
  std::string ranks;
  std::string eras;
  if (graph.births.empty()) return ranks;
  ranks.reserve(traversal.order.size() * 4);
  RunWriter rank_runs(ranks);
  RunWriter era_runs(eras);
  std::int64_t previous = 0;
  bool any_era = false;
  for (const NodeId id : traversal.order) {
    const Birth birth = graph.birth(id);
    rank_runs.add(birth.rank == 0 ? 0 : birth.rank - previous);
    era_runs.add(birth.era);
    if (birth.rank != 0) previous = birth.rank;
    any_era |= birth.era != 0;
  }
  rank_runs.flush();
  era_runs.flush();
  return any_era ? ranks + '/' + eras : std::move(ranks);
}

void read_order(Graph& graph, const Traversal& traversal, std::string_view text) {
  RunReader rank_runs(take_part(text));
  RunReader era_runs(text);
  graph.births.resize(graph.size());
  std::uint32_t previous = 0;
  for (const NodeId id : traversal.order) {
    const auto step = static_cast<std::uint32_t>(rank_runs.next().value_or(0));
    previous += step;
    graph.births[id] = {step == 0 ? 0 : previous, static_cast<std::uint32_t>(era_runs.next().value_or(0))};
  }
}

}  // namespace moonstate::detail
