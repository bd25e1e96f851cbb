#include "document/refusal.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "document/sections.hpp"

namespace moonstate::detail {

void define_refused(Graph& graph, NodeId id, const Refusal& refusal) {
  const std::array<Field, 4> fields = {{{Tag::refused, graph.intern(refusal.cause)},
                                        {graph.intern("fix"), graph.intern(refusal.fix)},
                                        {graph.intern("file"), graph.intern(refusal.file)},
                                        {graph.intern("line"), Datum::of_integer(refusal.line)}}};
  graph.define(id, {}, fields);
}

namespace {

bool is_refused(const Graph& graph, ShapeId shape) {
  return !graph.shape_keys(shape).empty() && graph.shape_keys(shape)[0] == Tag::refused;
}

}  // namespace

bool has_refused_nodes(const Graph& graph) {
  for (ShapeId shape = 0; shape < graph.shape_count(); ++shape) {
    if (is_refused(graph, shape)) return true;
  }
  return false;
}

void refuse_unsavable(const Graph& graph) {
  if (!has_refused_nodes(graph)) return;
  PathFinder paths(graph);
  std::vector<Problem> problems;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const std::string path = is_refused(graph, graph.shape(id)) ? paths.path_to(id) : "";
    if (path.empty()) continue;
    const Datum node = Datum::of_node(id);
    const std::string fix(graph.text(graph.get(node, "fix")));
    problems.push_back({Code::unsaveable, path, std::string(graph.text(graph.get(node, "file"))),
                        static_cast<int>(graph.get(node, "line").integer()),
                        fmt::format("cannot save {}: {}{}{}", path, graph.text(graph.get(node, Tag::refused)),
                                    fix.empty() ? "" : "; ", fix),
                        fix});
  }
  // The numbers of nodes differ between processes.
  std::ranges::stable_sort(problems, {}, &Problem::path);
  if (!problems.empty()) throw Error(std::move(problems));
}

}  // namespace moonstate::detail
