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
  if (entry.items)
    return fmt::format("{} items -> {}", context.state.graph.items(entry.place.holder).size(),
                       entry.items->size());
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
  for (const Difference& entry : differences) {
    const std::string path = is_news(context, entry) ? path_of(context, entry, paths) : "";
    if (path.empty()) continue;
    const std::string root(root_of(path));
    if (entry.verdict == Difference::Verdict::is_generated) ++generated[root].count;
    if (!entry.reason.empty()) report.not_arrived.push_back(fmt::format("{}: {}", path, entry.reason));
    if (!entry.follows() || followed[root].count++ >= most_spelt_out) continue;
    followed[root].words.push_back(
        fmt::format("{}{}{}", path.substr(root.size()), path == root ? "" : " ", words_for(context, entry)));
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
