#include <fmt/format.h>

#include <future>
#include <iostream>

#include "cli/commands.hpp"

namespace moonstate::cli {
namespace {

/// Whether it loads, with its prints dropped and its slots out of reach.
std::vector<std::string> try_in_game(const Source& source, const Snapshot& snapshot,
                                     const Arguments& arguments) {
  Options options = options_for(arguments);
  options.print = [](std::string_view) {};
  options.saves = std::filesystem::path(arguments.game) / "game.json" / "no slots while checking";
  Game game(source, std::move(options));
  return game.restore(snapshot).lines();
}

}  // namespace

int show(const Arguments& arguments) {
  const Snapshot snapshot = Snapshot::read(arguments.old_file, arguments.limits);
  if (arguments.json) {
    std::cout << extract(snapshot, arguments.path).to_text(arguments.limits);
  } else if (arguments.sizes) {
    std::cout << fmt::format("{:>12} {:>10}  path\n", "bytes", "values");
    for (const PathSize& part : sizes(snapshot, arguments.path))
      std::cout << fmt::format("{:>12} {:>10}  {}\n", part.bytes, part.values, part.path);
  } else {
    moonstate::show(std::cout, snapshot, arguments.path);
  }
  return success;
}

int diff(const Arguments& arguments) {
  auto after = std::async([&] { return Snapshot::read(arguments.new_file, arguments.limits); });
  const Snapshot before = Snapshot::read(arguments.old_file, arguments.limits);
  const std::vector<Change> changes = moonstate::diff(before, after.get(), arguments.diff);
  print_changes(changes, arguments.render);
  return changes.empty() ? success : found_something;
}

int check(const Arguments& arguments) {
  const std::optional<Source> source =
      arguments.game.empty() ? std::nullopt : std::optional(Source::folder(arguments.game));
  // A fault of the game's is no finding about a save.
  if (source) const Game readable(*source);
  int status = success;
  for (const std::string& file : arguments.files) {
    std::string bytes;
    try {
      bytes = read_file(file);
    } catch (const Error& error) {
      say(error.what());
      status = failure;
      continue;
    }
    try {
      const Snapshot snapshot = Snapshot::from_bytes(bytes, arguments.limits);
      validate(snapshot);
      const auto lines = source ? try_in_game(*source, snapshot, arguments) : std::vector<std::string>();
      fmt::print("{}: ok\n", file);
      for (const std::string& line : lines) fmt::print("  {}\n", line);
    } catch (const Error& error) {
      fmt::print("{}: {}\n", file, error.what());
      status = std::max<int>(status, found_something);
    }
  }
  return status;
}

}  // namespace moonstate::cli
