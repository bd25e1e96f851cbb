#pragma once

#include <moonstate/debugger.hpp>
#include <moonstate/moonstate.hpp>

#include "base/path_text.hpp"
#include "tools/player.hpp"
#include "tools/scratch_slots.hpp"

namespace moonstate::cli {

enum ExitStatus { success = 0, found_something = 1, failure = 2 };

/// Every flag; each command reads its own.
struct Arguments {
  std::string game, patched, input, load, save, expect, path, old_file, new_file;
  std::string saves, replay;
  std::vector<std::string> draws;
  std::int64_t play_for = 600, rollback = 0;
  unsigned jobs = 0;
  /// What the command was called.
  std::string program = "moonstate";
  std::shared_ptr<const detail::ScratchSlots> scratch_slots = std::make_shared<detail::ScratchSlots>();
  std::vector<std::string> files;
  std::optional<std::int64_t> ticks;
  std::optional<std::int64_t> seed;
  std::optional<double> dt;
  std::int64_t every = 1;
  std::size_t history_mib = 256;
  std::optional<StaleTasks> stale_tasks;
  std::optional<Missing> missing;
  /// They start as the host's.
  Limits limits;
  std::function<Options(bool is_second)> make_options;
  std::optional<Driver> driver;
  DiffOptions diff;
  RenderOptions render;
  bool watch = false, update = false, json = false, sizes = false, strict = false, checksum = false;
};

/// Reads the flags, runs the command that they name, and tells of any failure.
int run_command(int argc, const char* const* argv, const std::function<Options(bool)>& make_options,
                const std::optional<Driver>& driver);

int init(const Arguments& arguments);
int run(const Arguments& arguments);
int debug(const Arguments& arguments);
int dap(const Arguments& arguments);
int show(const Arguments& arguments);
int diff(const Arguments& arguments);
int check(const Arguments& arguments);
int verify(const Arguments& arguments);
int types(const Arguments& arguments);
int outline(const Arguments& arguments);

// What the commands share.

// Arguments are UTF-8 on every system.
using detail::path_of;

/// The slots are those of `--saves`, or else in a temporary folder.
Options options_for(const Arguments& arguments, bool is_second = false);
/// For two snapshots whose diff is empty.
void note_order(const Snapshot& before, const Snapshot& after);
/// That of `--input` or `--replay`, with `--seed` and `--dt`.
Recording read_input(const Arguments& arguments);
std::optional<Snapshot> read_start(const Arguments& arguments);
DebugOptions debug_options_for(const Arguments& arguments);
/// Runs what may load `--load`, and says which flag would get past a refusal.
void explain_refusal(const std::function<void()>& load, const Arguments& arguments);
/// Says a game's notice, unless it is of a transition.
void say_notice(std::string_view notice);
void print_changes(std::span<const Change> changes, RenderOptions options);

/// By their paths from the folder, and names each.
void write_files(const std::filesystem::path& folder, const std::map<std::string, std::string>& files);
void print_json(const nlohmann::ordered_json& json);
/// A line on standard error.
void say(std::string_view message);
/// Its message, and a script's traceback.
std::string full_text(const std::exception& error);

}  // namespace moonstate::cli
