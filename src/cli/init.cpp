#include <fmt/format.h>
#include <moonstate/files.hpp>

#include "base/fail.hpp"
#include "base/path_text.hpp"
#include "cli/commands.hpp"
#include "embedded/ci_sh.hpp"
#include "embedded/input_jsonl.hpp"
#include "embedded/launch_json.hpp"
#include "embedded/main_lua.hpp"
#include "tools/scratch_slots.hpp"

namespace moonstate::cli {
namespace {

/// As the files in starter/ have it.
constexpr int golden_ticks = 10;

std::string golden_of(const Source& source, const Arguments& arguments) {
  const detail::ScratchSlots scratch;
  std::filesystem::create_directories(scratch.folder());
  const std::filesystem::path file = scratch.folder() / "golden.json";
  golden_run(source, {.ticks = golden_ticks, .input = Recording::parse(input_jsonl)}, file, true,
             [&] { return options_for(arguments); });
  return read_file(file);
}

std::map<std::string, std::string> starter_files(const std::string& name, const Arguments& arguments) {
  const nlohmann::ordered_json manifest = {{"name", name}, {"version", 1}};
  std::map<std::string, std::string> files = {
      {"game.json", manifest.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n"},
      {"main.lua", std::string(main_lua)},
      {"input.jsonl", std::string(input_jsonl)},
      {"ci.sh", std::string(ci_sh)},
      {".vscode/launch.json", std::string(launch_json)}};
  const Source source = Source::memory(files);
  files["golden.json"] = golden_of(source, arguments);
  files.merge(editor_files(source, options_for(arguments).bindings));
  return files;
}

/// Other scripts would become part of the new game, so they are in the way as its own files are.
void expect_room(const std::filesystem::path& folder, const std::map<std::string, std::string>& files) {
  namespace fs = std::filesystem;
  if (!fs::exists(folder)) return;
  if (!fs::is_directory(folder))
    detail::fail("{}: it is there already, and is no folder", detail::path_text(folder));
  const auto refuse = [](const fs::path& file) {
    detail::fail("{} is there already, so nothing was written; choose a new folder", detail::path_text(file));
  };
  for (const auto& entry : files) {
    if (const fs::path file = folder / path_of(entry.first); fs::exists(fs::symlink_status(file)))
      refuse(file);
  }
  for (const fs::path& file : fs::directory_iterator(folder)) {
    if (file.extension() == ".lua" || file.filename() == "states") refuse(file);
  }
}

}  // namespace

int init(const Arguments& arguments) {
  if (arguments.game.empty()) throw Error("the folder's name is empty");
  const std::filesystem::path folder = path_of(arguments.game);
  const std::filesystem::path whole =
      (std::filesystem::absolute(folder) / "").lexically_normal().parent_path();
  const auto files = starter_files(detail::path_text(whole.filename()), arguments);
  expect_room(folder, files);
  write_files(folder, files);
  using std::filesystem::perms;
  permissions(folder / "ci.sh", perms::owner_exec | perms::group_exec | perms::others_exec,
              std::filesystem::perm_options::add);
  const bool needs_quotes = arguments.game.find_first_of(" \t'&;()<>|*?#") != std::string::npos;
  fmt::print("To play it: moonstate run {0}{1}{0} --input {0}{2}{0} --ticks {3}\n", needs_quotes ? "\"" : "",
             arguments.game, detail::path_text(folder / "input.jsonl"), golden_ticks);
  return success;
}

}  // namespace moonstate::cli
