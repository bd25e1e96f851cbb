#include <fmt/format.h>

#include <moonstate/tools.hpp>

#include "base/printable.hpp"
#include "diff/report_text.hpp"

namespace moonstate {
namespace {

using Format = RenderOptions::Format;
using Findings = std::vector<PatchReport::Finding>;

std::string counted(std::int64_t count, std::string_view thing) {
  return fmt::format("{} {}{}", count, thing, count == 1 ? "" : "s");
}

nlohmann::ordered_json findings_as_json(const Findings& findings) {
  nlohmann::ordered_json list = nlohmann::ordered_json::array();
  for (const PatchReport::Finding& finding : findings) {
    list.emplace_back(detail::json_of(finding.problem))
        .update({{"tick", finding.tick}, {"seen_at", finding.seen_at}});
    if (!finding.command.empty()) list.back()["command"] = finding.command;
  }
  return list;
}

std::string json_text(const nlohmann::ordered_json& report) {
  return report.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

std::string where(const Problem& problem) {
  return problem.line == 0 ? problem.file : fmt::format("{}:{}", problem.file, problem.line);
}

std::string findings_as_table(const Findings& findings, std::string_view heading) {
  using detail::markdown_cell;
  std::string out = fmt::format(
      "\n| first tick | where | {} | fix | to repeat it |\n| --- | --- | --- | --- | --- |\n", heading);
  for (const PatchReport::Finding& each : findings)
    out += fmt::format("| {} | {} | {} | {} | {} |\n", each.tick, markdown_cell(where(each.problem)),
                       markdown_cell(each.problem.message), markdown_cell(each.problem.fix),
                       markdown_cell(each.command));
  return findings.empty() ? "" : out;
}

std::string findings_as_lines(const Findings& findings, std::string_view lead) {
  std::string out;
  for (const auto& [tick, problem, seen_at, command] : findings) {
    out += fmt::format("{}tick {}: {}{}\n", lead, tick,
                       seen_at == tick ? "" : fmt::format("at tick {}, ", seen_at), problem.message);
    if (problem.line != 0 && problem.code != Code::script_error)
      out += fmt::format("  at {}\n", where(problem));
    if (problem.message.find(problem.fix) == std::string::npos)
      out += fmt::format("  fix: {}\n", problem.fix);
    if (!command.empty()) out += fmt::format("  repeat: {}\n", command);
  }
  return detail::printable_lines(out);
}

}  // namespace

std::string render(const PatchReport& report, Format format) {
  if (format == Format::json)
    return json_text({{"saves", report.saves},
                      {"problems", findings_as_json(report.findings)},
                      {"notes", findings_as_json(report.notes)}});
  const std::string saves = counted(report.saves, "save");
  const std::string verdict =
      report.findings.empty()
          ? fmt::format("ok: the patched game loaded {} whole, and played on", saves)
          : fmt::format("{} in {}", counted(std::ssize(report.findings), "problem"), saves);
  if (format == Format::markdown)
    return fmt::format("**{}**\n{}{}", verdict, findings_as_table(report.findings, "problem"),
                       findings_as_table(report.notes, "note"));
  return fmt::format("{}\n{}{}", verdict, findings_as_lines(report.findings, ""),
                     findings_as_lines(report.notes, "note: "));
}

std::string render(const std::optional<Divergence>& found, std::int64_t ticks, Format format) {
  Findings findings;
  if (found)
    findings.push_back({found->tick,
                        {Code::plays_differently, found->changes.empty() ? "" : found->changes[0].path, "", 0,
                         found->message, ""},
                        found->tick});
  if (format == Format::json) return json_text({{"ticks", ticks}, {"problems", findings_as_json(findings)}});
  if (!found) return fmt::format("ok: the game plays the same for {}\n", counted(ticks, "tick"));
  const std::string more =
      found->changes.size() > 1 ? render(std::span(found->changes).subspan(1), {format, false, 10}) : "";
  return format == Format::markdown
             ? fmt::format("**1 problem**\n{}\n{}", findings_as_table(findings, "problem"), more)
             : findings_as_lines(findings, "") + more;
}

}  // namespace moonstate
