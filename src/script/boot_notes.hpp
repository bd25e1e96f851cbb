#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace moonstate::detail {

/// What a state's top levels do that a save or a load must know of, and what a repeated boot is to do
/// otherwise.
struct BootNotes {
  /// What `game.pin` named: globals, and tables by their stamps.
  std::set<std::string> pinned_globals;
  std::set<std::uint64_t> pinned_tables;
  /// For each of those globals, where it was named, as an error starts.
  std::map<std::string, std::string> pin_sites;
  /// What it has read that may differ from one boot to the next. The last is what no `variation` changes.
  bool has_drawn = false;

  bool has_read_clock = false;
  bool has_read_outside = false;
  /// Above 0 for a boot that is only to show what chance decides. Each has seeds and clocks of its own.
  std::int64_t variation = 0;
  /// Two for each `math.randomseed` after that. A repeated boot starts with those of the first.
  std::vector<std::int64_t> seeds;
  std::size_t seeds_used = 0;

  /// For a load: whether the game that saved had no such file. Its tasks wait for the load to end.
  std::function<bool(std::string_view file)> is_new_file;
  /// For a load: whether the save has such a name, and so knows a file's text as a chunk apart from that
  /// file.
  std::function<bool(std::string_view start)> names_chunk;
};

}  // namespace moonstate::detail
