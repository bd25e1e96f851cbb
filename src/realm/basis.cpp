#include "realm/basis.hpp"

#include "graph/function_name.hpp"
#include "vm/heap.hpp"

namespace moonstate::detail {
namespace {

std::set<std::string> files_of_functions(const Graph& graph) {
  std::set<std::string_view> files;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph.has(id, Tag::fn))
      files.insert(file_of_function(graph.text_or_empty(graph.get(Datum::of_node(id), Tag::fn))));
  }
  return {files.begin(), files.end()};
}

}  // namespace

Basis::Basis(std::shared_ptr<const Baseline> its_baseline, BootRecord its_record)
    : baseline(std::move(its_baseline)),
      record(std::move(its_record)),
      files(files_of_functions(baseline->graph())) {}

std::vector<NodeId> Basis::find_boot_nodes(const Graph& graph, const Origins& origins) const {
  std::vector<NodeId> nodes(origins.objects.size(), no_node);
  // A host may bring back an object from before a load, whose rank another has now.
  std::vector<bool> is_taken(baseline->last_rank() + std::size_t{1});
  for (NodeId id = origins.first; id < origins.end(); ++id) {
    const std::uint64_t rank = Stamp::rank(origins.stamp(id));
    const NodeId boot = baseline->node_of(rank);
    if (boot == no_node || is_taken[rank] || graph.is_table(id) != baseline->graph().is_table(boot)) continue;
    is_taken[rank] = true;
    nodes[id - origins.first] = boot;
  }
  return nodes;
}

std::shared_ptr<const Annex> Basis::sources(const RunFiles& run) const {
  const std::lock_guard guard(mutex_);
  if (!sources_ || run != last_run_) {
    sources_ = write_sources(run);
    last_run_ = run;
  }
  return sources_;
}

}  // namespace moonstate::detail
