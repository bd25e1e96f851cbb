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

void refuse_unsavable(const Graph& graph) {
  std::vector<bool> is_refused(graph.shape_count());
  for (ShapeId shape = 0; shape < graph.shape_count(); ++shape)
    is_refused[shape] = !graph.shape_keys(shape).empty() && graph.shape_keys(shape)[0] == Tag::refused;
  if (std::find(is_refused.begin(), is_refused.end(), true) == is_refused.end()) return;
  PathFinder paths(graph);
  std::vector<Problem> problems;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const std::string path = is_refused[graph.shape(id)] ? paths.path_to(id) : "";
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
