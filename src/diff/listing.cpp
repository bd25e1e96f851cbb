#include "diff/listing.hpp"

#include <algorithm>
#include <array>
#include <moonstate/error.hpp>

#include "diff/path_tree.hpp"
#include "document/document.hpp"
#include "graph/content.hpp"
#include "graph/path.hpp"

namespace moonstate::detail {
namespace {

/// Nothing unless the path leads to one value.
std::optional<Datum> value_at_path(const Graph& graph, const std::string& path) {
  try {
    const std::vector<Section> found = select(graph, path);
    const auto steps = parse_path(path);
    const auto own = std::ranges::find(found, steps, &Section::steps);
    return own == found.end() ? std::nullopt : std::optional(own->value);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

bool is_path_of_data(std::string_view path) {
  constexpr std::array marks = {".<tasks>", ".<frames>", ".<boot>", ".<(", ".<index>", ".<code>", ".<nth>"};
  return (!path.starts_with('<') || path.starts_with("<host>")) &&
         std::ranges::none_of(marks,
                              [&](const char* mark) { return path.find(mark) != std::string_view::npos; });
}

Snapshot with_old_values(const Snapshot& now, const Snapshot& then, std::span<const std::string> paths) {
  // A view has the document's nodes under the same numbers.
  Graph graph = now.document().graph();
  const Graph& view = now.view();
  for (const std::string& path : paths) {
    const std::optional<Datum> old = value_at_path(then.view(), path);
    if (!old || old->is_node()) continue;
    std::vector<std::string> steps = parse_path(path);
    const std::string last = steps.back();
    steps.pop_back();
    if (steps.empty()) graph.set(graph.root, last.substr(2, last.size() - 3), graph.adopt(then.view(), *old));
    const std::optional<Datum> holder = steps.empty() ? std::nullopt : value_at_path(view, join_path(steps));
    if (!holder || !holder->is_node() || holder->node() >= graph.size()) continue;
    for (std::size_t slot = 0; slot < view.slots(holder->node()).size(); ++slot) {
      const Datum key = view.slot_key(holder->node(), slot);
      const auto own = key.is_node() || step_to(view, holder->node(), slot) != last
                           ? std::nullopt
                           : graph.find_slot(holder->node(), view, key);
      if (own && !graph.slots(holder->node())[*own].is_node())
        graph.set_slot(holder->node(), *own, graph.adopt(then.view(), *old));
    }
  }
  return Snapshot(now.document().with_graph(std::move(graph)));
}

}  // namespace moonstate::detail
