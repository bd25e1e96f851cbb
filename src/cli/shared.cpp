#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "base/path_text.hpp"
#include "base/printable.hpp"
#include "cli/commands.hpp"

namespace moonstate::cli {

Options options_for(const Arguments& arguments, bool is_second) {
  Options options = arguments.make_options(is_second);
  options.limits = arguments.limits;
  options.seed = arguments.seed.value_or(options.seed);
  if (!arguments.saves.empty()) {
    options.saves = path_of(arguments.saves);
  } else if (arguments.scratch_slots) {
    options.saves = arguments.scratch_slots->folder();
  }
  options.stale_tasks = arguments.stale_tasks.value_or(options.stale_tasks);
  options.missing = arguments.missing.value_or(options.missing);
  return options;
}

void note_order(const Snapshot& before, const Snapshot& after) {
  if (const std::string note = order_note(before, after); !note.empty()) say("no value differs, but " + note);
}

Recording read_input(const Arguments& arguments) {
  Recording input;
  const std::string& file = arguments.replay.empty() ? arguments.input : arguments.replay;
  if (!file.empty()) input = Recording::parse(read_file(path_of(file)), file);
  if (!arguments.replay.empty() && !input.session)
    throw Error(
        file +
        ":1: it is no whole session, which starts with a line that says so; pass typed events as --input");
  if (arguments.dt) input.extras = {{1, nlohmann::json::array({*arguments.dt})}};
  // A session that starts from a save has that one's generator.
  if (arguments.seed && input.seed) input.seed = arguments.seed;
  return input;
}

std::optional<Snapshot> read_start(const Arguments& arguments) {
  if (arguments.load.empty()) return std::nullopt;
  return Snapshot::read(path_of(arguments.load), arguments.limits);
}

DebugOptions debug_options_for(const Arguments& arguments) {
  return {read_input(arguments), read_start(arguments), arguments.driver, arguments.ticks,
          arguments.history_mib << 20};
}

void say_notice(std::string_view notice) {
  if (!notice.starts_with("push ") && !notice.starts_with("pop ") && !notice.starts_with("switch "))
    say(notice);
}

void explain_refusal(const std::function<void()>& load, const Arguments& arguments) {
  if (arguments.load.empty()) return load();
  try {
    load();
  } catch (const ScriptError&) {
    throw;
  } catch (const Error& error) {
    const bool has_stale_task = std::ranges::count(error.problems(), Code::task_stale, &Problem::code) != 0;
    const char* hint = error.problems().size() == 1 ? ", with --stale-tasks drop or restart"
                                                    : "\nfor stale tasks, use --stale-tasks drop or restart";
    throw Error(fmt::format("{}: {}{}", arguments.load, error.what(), has_stale_task ? hint : ""),
                error.code());
  }
}

void write_files(const std::filesystem::path& folder, const std::map<std::string, std::string>& files) {
  for (const auto& [path, text] : files) {
    const std::filesystem::path file = folder / path_of(path);
    std::filesystem::create_directories(file.parent_path());
    write_file(file, text);
    fmt::print("wrote {}\n", detail::path_text(file));
  }
}

void print_json(const nlohmann::ordered_json& json) {
  fmt::print("{}\n", json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace));
}

void print_changes(std::span<const Change> changes, RenderOptions options) {
  const char* no_color = std::getenv("NO_COLOR");  // NOLINT(concurrency-mt-unsafe)
  options.color = is_terminal(stdout) && (no_color == nullptr || *no_color == 0);
  fmt::print("{}", render(changes, options));
}

void say(std::string_view message) {
  std::fflush(stdout);
  fmt::print(stderr, "moonstate: {}\n", detail::printable_lines(message));
}

std::string full_text(const std::exception& error) {
  const auto* raised = dynamic_cast<const ScriptError*>(&error);
  // A traceback with no Lua frame, as for a syntax error, says nothing.
  const bool has_frames = raised != nullptr && raised->traceback().find(".lua:") != std::string::npos;
  return has_frames ? fmt::format("{}\n{}", error.what(), detail::printable_lines(raised->traceback()))
                    : error.what();
}

}  // namespace moonstate::cli
