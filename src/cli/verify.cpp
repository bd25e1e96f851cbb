#include <fmt/format.h>

#include <moonstate/files.hpp>
#include <utility>

#include "cli/commands.hpp"

namespace moonstate::cli {
namespace {

std::string shell_word(const std::string& word) {
  if (word.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:=") ==
      std::string::npos)
    return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return quoted + "'";
}

/// It saves the old game at that tick, and plays the save on to where the finding shows.
std::string command_for(const PatchReport::Finding& finding, std::int64_t first_tick,
                        const Arguments& arguments) {
  const std::string& input = arguments.replay.empty() ? arguments.input : arguments.replay;
  std::string flags = input.empty() ? "" : " --input " + shell_word(input);
  if (arguments.seed) flags += fmt::format(" --seed {}", *arguments.seed);
  if (arguments.dt) flags += fmt::format(" --dt {}", *arguments.dt);
  if (arguments.stale_tasks > StaleTasks::fail)
    flags += arguments.stale_tasks == StaleTasks::drop ? " --stale-tasks drop" : " --stale-tasks restart";
  if (arguments.missing == Missing::keep) flags += " --missing keep";
  const std::string start = arguments.load.empty() ? "" : " --load " + shell_word(arguments.load);
  const std::string run = fmt::format("{} run", shell_word(arguments.program));
  if (finding.problem.message.starts_with("the patched game fails"))
    return fmt::format("{} {}{}{} --saves trial --ticks {}", run, shell_word(arguments.patched), flags, start,
                       finding.tick - first_tick);
  const std::string look = finding.problem.code == Code::plays_differently && !finding.problem.path.empty()
                               ? fmt::format(" --save new.sav && {} show new.sav {}",
                                             shell_word(arguments.program), shell_word(finding.problem.path))
                               : "";
  return fmt::format(
      "{0} {1}{2}{3} --saves trial --ticks {4} --save old.sav && {0} {5}{2} --saves trial --load old.sav "
      "--ticks {6}{7}",
      run, shell_word(arguments.game), flags, start, finding.tick - first_tick, shell_word(arguments.patched),
      finding.seen_at - finding.tick, look);
}

}  // namespace

int verify(const Arguments& arguments) {
  VerifyOptions options{0,
                        arguments.every,
                        read_input(arguments),
                        read_start(arguments),
                        {},
                        arguments.driver,
                        say,
                        arguments.draws,
                        arguments.diff,
                        arguments.play_for,
                        arguments.jobs};
  if (!arguments.ticks && !options.input.session)
    throw Error("--ticks is required, unless the input is a whole session (see --help)");
  const std::int64_t first_tick = options.start           ? options.start->tick()
                                  : options.input.session ? options.input.session->first_tick
                                                          : 0;
  options.ticks = arguments.ticks.value_or(std::max<std::int64_t>(options.input.last_tick - first_tick, 0));

  std::int64_t played = 0;
  std::int64_t drawn = -1;
  const bool draws = is_terminal(stderr);
  options.on_progress = [&](std::int64_t ticks) {
    played = ticks;
    const std::int64_t percent =
        std::min<std::int64_t>(ticks * 100 / std::max<std::int64_t>(options.ticks, 1), 100);
    if (draws && percent != std::exchange(drawn, percent))
      fmt::print(stderr, "\r[{:#<{}}{:{}}] {}%", "", percent * 2 / 5, "", 40 - percent * 2 / 5, percent);
  };
  const auto finish = [&](const std::string& report, bool has_found) {
    if (draws) fmt::print(stderr, "\r\x1b[K");
    fmt::print("{}", report);
    return has_found ? found_something : success;
  };
  const auto make_options = [&](bool is_second) { return options_for(arguments, is_second); };
  const Source source = Source::folder(path_of(arguments.game));

  if (!arguments.patched.empty()) {
    PatchReport report =
        verify_patch(source, Source::folder(path_of(arguments.patched)), options, make_options);
    for (auto* list : {&report.findings, &report.notes}) {
      for (PatchReport::Finding& finding : *list) {
        if (finding.problem.code != Code::not_arrived)
          finding.command = command_for(finding, first_tick, arguments);
      }
    }
    return finish(render(report, arguments.render.format),
                  !report.findings.empty() || (arguments.strict && !report.notes.empty()));
  }
  const auto found = arguments.rollback != 0 ? verify_rollback(source, options, arguments.rollback,
                                                               [&] { return make_options(false); })
                                             : moonstate::verify(source, options, make_options);
  return finish(render(found, played, arguments.render.format), found.has_value());
}

}  // namespace moonstate::cli
