#include <fmt/format.h>
#include <moonstate/files.hpp>

#include "cli/commands.hpp"
#include "script/modules/outline_file.hpp"
#include "script/modules/program.hpp"

namespace moonstate::cli {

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
