#include <fmt/format.h>
#include <moonstate/files.hpp>

#include "cli/commands.hpp"
#include "script/modules/outline_file.hpp"
#include "script/modules/program.hpp"

namespace moonstate::cli {

int verify(const Arguments& arguments) {
  VerifyOptions options{
      arguments.ticks.value_or(0), arguments.every, read_input(arguments), {}, {}, arguments.driver};
  if (!arguments.load.empty()) options.start = Snapshot::read(path_of(arguments.load), arguments.limits);
  std::int64_t played = 0;
  std::int64_t drawn = -1;
  const bool draws = is_terminal(stderr);
  options.on_progress = [&](std::int64_t ticks) {
    played = ticks;
    const std::int64_t percent = ticks * 100 / std::max<std::int64_t>(options.ticks, 1);
    if (draws && percent != std::exchange(drawn, percent))
      fmt::print(stderr, "\r[{:#<{}}{:{}}] {}%", "", percent * 2 / 5, "", 40 - percent * 2 / 5, percent);
  };
  const auto make_options = [&](bool is_second) { return options_for(arguments, is_second); };
  const auto erase_bar = [&] {
    if (draws) fmt::print(stderr, "\r\x1b[K");
  };
  if (!arguments.patched.empty()) {
    const PatchReport report =
        verify_patch(Source::folder(path_of(arguments.game)), Source::folder(path_of(arguments.patched)),
                     options, make_options);
    erase_bar();
    fmt::print("{}", render(report, arguments.render.format));
    return report.findings.empty() ? success : found_something;
  }
  const auto found = moonstate::verify(Source::folder(path_of(arguments.game)), options, make_options);
  erase_bar();
  if (!found) {
    fmt::print("ok: saved and loaded, the game plays the same for {} ticks\n", played);
    return success;
  }
  fmt::print("tick {}: {}\n", found->tick, found->message);
  if (found->changes.size() > 1) print_changes(std::span(found->changes).subspan(1), {.max_changes = 10});
  return found_something;
}

int outline(const Arguments& arguments) {
  const detail::Program program(Source::folder(path_of(arguments.game)), true);
  std::map<std::string, std::string> sources;
  for (const std::string& path : program.paths()) {
    const auto file = program.file(path);
    if (file && !file->failure().empty())
      throw Error(fmt::format("{}: it is no Lua source: {}", path, file->failure()));
    if (file) sources[path] = *program.text(path);
  }
  if (sources.empty()) throw Error(arguments.game + ": it has no .lua files");
  const std::filesystem::path file =
      arguments.save.empty() ? path_of(arguments.game) / detail::outline_file_name : path_of(arguments.save);
  write_file(file, detail::write_outline_file(sources));
  fmt::print("wrote {}\n", detail::path_text(file));
  return success;
}

int types(const Arguments& arguments) {
  const auto files = editor_files(Source::folder(path_of(arguments.game)), options_for(arguments).bindings);
  write_files(path_of(arguments.game), files);
  if (files.contains(suggested_editor_settings))
    say(fmt::format(
        "your .luarc.json or .luarc.jsonc has comments, so it stays as it is; give it the settings of {}",
        suggested_editor_settings));
  return success;
}

}  // namespace moonstate::cli
