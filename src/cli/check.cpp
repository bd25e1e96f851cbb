#include <fmt/format.h>

#include "cli/commands.hpp"
#include "diff/report_text.hpp"

namespace moonstate::cli {
namespace {

struct Finding {
  ExitStatus status = success;
  std::optional<Error> refusal;
  LoadReport report;
};

/// With its prints dropped and its slots out of reach. `loaded()` runs too, since it may fail.
LoadReport load_in_game(const Source& source, const Snapshot& snapshot, const Arguments& arguments) {
  Options options = options_for(arguments);
  options.print = [](std::string_view) {};
  const detail::ScratchSlots slots;
  options.saves = slots.folder();
  return detail::Player::make(source, std::move(options), arguments.driver)->restore(snapshot);
}

Finding examine(const std::string& file, const std::optional<Source>& source, const Arguments& arguments) {
  // A file that cannot be read is no finding about a save.
  Finding finding{failure};
  try {
    const std::string bytes = read_file(path_of(file));
    finding.status = found_something;
    const Snapshot snapshot = Snapshot::from_bytes(bytes, arguments.limits);
    validate(snapshot);
    if (source) finding.report = load_in_game(*source, snapshot, arguments);
    if (!arguments.strict || finding.report.problems.empty()) finding.status = success;
  } catch (const Error& error) {
    finding.refusal = error;
  }
  return finding;
}

void print_finding(const std::string& file, const Finding& finding) {
  if (!finding.refusal) {
    fmt::print("{}: {}\n", file, finding.status == success ? "ok" : "loads, but not whole");
    for (const std::string& line : finding.report.lines()) fmt::print("  {}\n", line);
  } else if (finding.status == failure) {
    say(finding.refusal->what());
  } else if (finding.refusal->problems().size() == 1) {
    fmt::print("{}: {}\n", file, finding.refusal->what());
  } else {
    fmt::print("{}: {} problems\n", file, finding.refusal->problems().size());
    for (const Problem& problem : finding.refusal->problems()) fmt::print("  {}\n", problem.message);
  }
}

nlohmann::ordered_json json_of(const std::string& file, const Finding& finding) {
  nlohmann::ordered_json json = {
      {"file", file}, {"loads", !finding.refusal}, {"problems", nlohmann::ordered_json::array()}};
  for (const Problem& problem : finding.refusal ? finding.refusal->problems() : finding.report.problems)
    json["problems"].push_back(detail::json_of(problem));
  for (const auto& [key, lines] : {std::pair("migrated", &LoadReport::migrated),
                                   {"followed", &LoadReport::followed},
                                   {"not_arrived", &LoadReport::not_arrived},
                                   {"noted", &LoadReport::noted}}) {
    if (!(finding.report.*lines).empty()) json[key] = finding.report.*lines;
  }
  return json;
}

}  // namespace

int check(const Arguments& arguments) {
  const std::optional<Source> source =
      arguments.game.empty() ? std::nullopt : std::optional(Source::folder(path_of(arguments.game)));
  // Nor is a fault of the game's.
  if (source && !arguments.driver) const Game readable(*source);
  const bool as_json = arguments.render.format == RenderOptions::Format::json;
  nlohmann::ordered_json files = nlohmann::ordered_json::array();
  ExitStatus status = success;
  for (const std::string& file : arguments.files) {
    const Finding finding = examine(file, source, arguments);
    status = std::max(status, finding.status);
    if (as_json) {
      files.push_back(json_of(file, finding));
    } else {
      print_finding(file, finding);
    }
  }
  if (as_json) print_json({{"files", std::move(files)}});
  return status;
}

}  // namespace moonstate::cli
