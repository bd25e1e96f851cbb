#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace moonstate::detail {

/// game.json.
struct Manifest {
  std::string name;
  std::int64_t version = 1;
  std::string start;
  double tick_rate = 60;
  std::vector<std::string> libraries;
  /// The one file that boot runs, for an ordinary Lua program; otherwise empty.
  std::string entry;
  bool saves_loaded_code = false;
  /// For a program with an entry: by a handler's name, the path of its function.
  std::map<std::string, std::string, std::less<>> handlers;

  /// The host loads the files itself, into a state of its own.
  bool is_for_saver = false;

  bool has_plain_globals() const { return is_for_saver || !entry.empty(); }
};

Manifest read_manifest(std::string_view text, bool is_for_saver = false);
void check_library(const std::string& name);

/// The aliases of a .luaurc, by their names in lower case.
std::map<std::string, std::string> read_aliases(std::string_view text);

}  // namespace moonstate::detail
