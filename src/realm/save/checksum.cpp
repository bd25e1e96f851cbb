#include "realm/save/checksum.hpp"

#include "capture/digest.hpp"
#include "json/host_json.hpp"
#include "realm/save/save_job.hpp"
#include "vm/layout/self_test.hpp"

namespace moonstate::detail {

std::uint64_t checksum_of(const World& world, const Program& program,
                          std::span<const std::shared_ptr<Realm>> states) {
  expect_known_layout();
  Graph graph;
  Digest digest;
  std::vector<Datum> parts = {
      Datum::of_integer(world.tick), graph.add_string(world.random.to_text()),
      world.options().save_host ? add_json(graph, world.options().save_host()) : Datum()};
  std::uint32_t last_rank = 0;
  for (const auto& state : states) {
    state->refuse_unseen_changes();
    state->forget_texts();
    const StateCapture captured = state->capture(graph, Reach::everything, 0, &digest);
    rank_all_by_age(graph, captured.origins, last_rank);
    std::vector<Field> roots = {{Tag::name, graph.add_string(state->runtime->name)},
                                {Tag::tasks, captured.tasks}};
    for (const auto& [label, value] : captured.roots) roots.push_back({graph.add_string(label), value});
    parts.push_back(graph.add_record(std::move(roots)));
  }
  // Only a save knows the paths to them, and whether it would hold them.
  if (has_refused_nodes(graph)) SaveJob(world, program, states, nullptr).finish();
  graph.root = graph.add_list(parts);
  return digest.finish(graph);
}

}  // namespace moonstate::detail
