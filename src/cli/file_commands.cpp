#include <fmt/format.h>

#include <future>
#include <iostream>

#include "cli/commands.hpp"

namespace moonstate::cli {

int show(const Arguments& arguments) {
  const Snapshot snapshot = Snapshot::read(path_of(arguments.old_file), arguments.limits);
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
  auto reading = std::async([&] { return Snapshot::read(path_of(arguments.new_file), arguments.limits); });
  const Snapshot before = Snapshot::read(path_of(arguments.old_file), arguments.limits);
  const Snapshot after = reading.get();
  const std::vector<Change> changes = moonstate::diff(before, after, arguments.diff);
  if (changes.empty()) note_order(before, after);
  print_changes(changes, arguments.render);
  return changes.empty() ? success : found_something;
}

}  // namespace moonstate::cli
