#include <fmt/ranges.h>

#include "document/keys.hpp"
#include "graph/content.hpp"
#include "graph/path.hpp"
#include "merge/refusals.hpp"

namespace moonstate::detail {
namespace {

/// The start of a path: the state, and a global, a local or a module.
std::string_view root_of(std::string_view path) {
  const std::size_t first = path.find_first_of(".[");
  if (first == std::string_view::npos) return path;
  const std::size_t from = path.substr(first).starts_with(".<") ? path.find('>', first) : first + 1;
  return path.substr(0, path.find_first_of(".[", from));
}

std::string words_for(const MergeContext& context, const Difference& entry) {
  const Graph& boot = context.boot.graph;
  if (entry.items) {
    const std::size_t count = context.state.graph.items(entry.place.holder).size();
    return fmt::format("{} {} -> {}", count, count == 1 ? "item" : "items", entry.items->size());
  }
  if (entry.has_moved) return "moved";
  if (entry.fresh.is_nil()) return "removed";
  return entry.was.is_nil()
             ? "added " + describe(boot, entry.fresh)
             : fmt::format("{} -> {}", describe(context.state.graph, entry.was), describe(boot, entry.fresh));
}

/// What is merely added, code, and moonstate's own records are no news.
bool is_news(const MergeContext& context, const Difference& entry) {
  const std::string_view label = context.ownership.label_of(entry.place.holder);
  if (!label.empty() && label != root::globals && label != root::shared && label != root::kept &&
      !root::is_local(label))
    return false;
  if (entry.items || !entry.follows()) return true;
  const bool is_lost_name = entry.fresh_place.holder == no_node;
  return !entry.was.is_nil() && !is_lost_name && !is_closure(context.state.graph, entry.was) &&
         !(entry.has_moved && context.pairing.is_same(entry.was, entry.fresh));
}

}  // namespace

void report_differences(const MergeContext& context, std::span<const Difference> differences,
                        PathFinder& paths, LoadReport& report) {
  constexpr std::size_t most_spelt_out = 3;
  struct Line {
    std::vector<std::string> words;
    std::size_t count = 0;
  };
  std::map<std::string, Line> followed, generated;
  // Most differences are only counted, and need no path of their own.
  std::map<NodeId, std::string> roots;
  for (const Difference& entry : differences) {
    if (!is_news(context, entry)) continue;
    const auto path = [&] { return path_of(context, entry, paths); };
    const NodeId head = paths.head_of(entry.place.holder);
    std::string& root = roots[head];
    if (head == no_node || root.empty()) root = root_of(head == no_node ? path() : paths.path_to(head));
    if (root.empty()) continue;
    if (entry.verdict == Difference::Verdict::is_generated) ++generated[root].count;
    if (!entry.reason.empty()) report.not_arrived.push_back(fmt::format("{}: {}", path(), entry.reason));
    if (!entry.follows() || followed[root].count++ >= most_spelt_out) continue;
    const std::string whole = path();
    const std::string rest = whole.starts_with(root) ? whole.substr(root.size()) : whole;
    followed[root].words.push_back(
        fmt::format("{}{}{}", rest, rest.empty() ? "" : " ", words_for(context, entry)));
  }
  for (const auto& [root, line] : followed) {
    report.followed.push_back(fmt::format(
        "{}: {}{}", root, fmt::join(line.words, "; "),
        line.count == line.words.size() ? "" : fmt::format("; {} more", line.count - line.words.size())));
  }
  for (const auto& [root, line] : generated) {
    report.not_arrived.push_back(
        fmt::format("{}: {} that boot may have drawn or counted", root,
                    line.count == 1 ? "a value" : fmt::format("{} values", line.count)));
  }
}

}  // namespace moonstate::detail
