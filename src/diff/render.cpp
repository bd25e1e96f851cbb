#include <fmt/format.h>

#include <moonstate/diff.hpp>
#include <nlohmann/json.hpp>

#include "diff/report_text.hpp"

namespace moonstate {
namespace {

using detail::markdown_cell;

constexpr std::array<const char*, 4> kind_names = {"changed", "added", "removed", "moved"};

const char* name_of(Change::Kind kind) { return kind_names.at(static_cast<std::size_t>(kind)); }

std::string text_line(const Change& change, bool color) {
  const auto paint = [&](int code, const std::string& text) {
    return color ? fmt::format("\x1b[{}m{}\x1b[0m", code, text) : text;
  };
  const std::string before = paint(31, change.before);
  const std::string after = paint(32, change.after);
  const std::string path = paint(1, change.path);
  switch (change.kind) {
    case Change::Kind::added: return fmt::format("{}: added {}\n", path, after);
    case Change::Kind::removed: return fmt::format("{}: removed {}\n", path, before);
    case Change::Kind::moved: return fmt::format("{}: moved from position {}\n", path, before);
    default: return fmt::format("{}: {} -> {}\n", path, before, after);
  }
}

std::string json_report(std::span<const Change> changes) {
  nlohmann::ordered_json list = nlohmann::ordered_json::array();
  for (const Change& change : changes) {
    list.push_back({{"kind", name_of(change.kind)}, {"path", change.path}});
    if (change.kind != Change::Kind::added) list.back()["before"] = change.before;
    if (change.kind != Change::Kind::removed) list.back()["after"] = change.after;
  }
  const nlohmann::ordered_json report = {{"count", changes.size()}, {"changes", std::move(list)}};
  return report.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

}  // namespace

std::string render(std::span<const Change> changes, const RenderOptions& options) {
  if (options.format == RenderOptions::Format::json) return json_report(changes);
  const bool is_markdown = options.format == RenderOptions::Format::markdown;
  const std::size_t shown =
      options.max_changes == 0 ? changes.size() : std::min(changes.size(), options.max_changes);
  std::string out;
  if (is_markdown && changes.empty()) return "No changes.\n";
  if (is_markdown)
    out = fmt::format("**{} change{}**\n\n| path | change | before | after |\n| --- | --- | --- | --- |\n",
                      changes.size(), changes.size() == 1 ? "" : "s");
  for (const Change& change : changes.first(shown)) {
    out += !is_markdown
               ? text_line(change, options.color)
               : fmt::format("| {} | {} | {} | {} |\n", markdown_cell(change.path), name_of(change.kind),
                             markdown_cell(change.before), markdown_cell(change.after));
  }
  if (shown < changes.size())
    out += fmt::format("{}... and {} more\n", is_markdown ? "\n" : "", changes.size() - shown);
  return out;
}

}  // namespace moonstate
