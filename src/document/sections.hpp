#pragma once

#include "graph/path.hpp"

namespace moonstate::detail {

/// Where paths start: each state's globals under the state's name, and the rest of the document beside them.
struct Section {
  std::vector<std::string> steps;
  Datum value;
  /// Whether it is a module, a local or the like, of which formats 1 and 2 have only the changes.
  bool is_of_code = false;
};

std::vector<Section> sections_of(const Graph& graph);

/// The shortest path to each node. It walks the graph when it is first asked.
class PathFinder {
 public:
  explicit PathFinder(const Graph& graph) : graph_(graph) {}

  /// Empty for a node that no section leads to. So that many paths into a long chain do not cost the square
  /// of its length, later ones keep only their last steps.
  std::string path_to(NodeId target);
  /// The node at which the first two steps of that path end; `no_node` if it has fewer.
  NodeId head_of(NodeId target);

 private:
  void find_edges();

  const Graph& graph_;
  std::vector<Section> sections_;
  /// For a section's own node, `slot` is that section.
  std::vector<std::optional<Edge>> edges_;
  NodeLinks heads_;
  std::size_t paths_given_ = 0;
};

inline std::string path_to(const Graph& graph, NodeId target) { return PathFinder(graph).path_to(target); }

/// Makes these the further sections of a state's record, in a graph that will not be written.
void set_sections(Graph& graph, Datum state, const Roots& roots);

}  // namespace moonstate::detail
