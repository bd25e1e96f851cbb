#include <fmt/format.h>

#include <moonstate/tools.hpp>

#include "diff/report_text.hpp"

namespace moonstate {
namespace {

std::string findings_as_json(const PatchReport& report) {
  nlohmann::ordered_json problems = nlohmann::ordered_json::array();
  for (const auto& [tick, problem] : report.findings)
    problems.emplace_back(detail::json_of(problem))["tick"] = tick;
  const nlohmann::ordered_json whole = {{"saves", report.saves}, {"problems", std::move(problems)}};
  return whole.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

std::string where(const Problem& problem) {
  return problem.line == 0 ? problem.file : fmt::format("{}:{}", problem.file, problem.line);
}

}  // namespace

std::string render(const PatchReport& report, RenderOptions::Format format) {
  if (format == RenderOptions::Format::json) return findings_as_json(report);
  const std::string saves = fmt::format("{} save{}", report.saves, report.saves == 1 ? "" : "s");
  if (report.findings.empty())
    return fmt::format("ok: the patched game loaded {} whole, and played on\n", saves);
  const std::string count = fmt::format("{} problem{} in {}", report.findings.size(),
                                        report.findings.size() == 1 ? "" : "s", saves);
  const bool is_markdown = format == RenderOptions::Format::markdown;
  std::string out =
      is_markdown
          ? fmt::format("**{}**\n\n| first tick | where | problem | fix |\n| --- | --- | --- | --- |\n",
                        count)
          : count + "\n";
  for (const auto& [tick, problem] : report.findings) {
    if (is_markdown) {
      out += fmt::format("| {} | {} | {} | {} |\n", tick, detail::markdown_cell(where(problem)),
                         detail::markdown_cell(problem.message), detail::markdown_cell(problem.fix));
      continue;
    }
    out += fmt::format("tick {}: {}\n", tick, problem.message);
    if (problem.line != 0 && problem.code != Code::script_error)
      out += fmt::format("  at {}\n", where(problem));
    if (problem.message.find(problem.fix) == std::string::npos)
      out += fmt::format("  fix: {}\n", problem.fix);
  }
  return out;
}

}  // namespace moonstate
