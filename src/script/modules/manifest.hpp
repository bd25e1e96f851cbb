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
  int edition = 1;
  std::string start;
  double tick_rate = 60;
  std::vector<std::string> libraries;
};

Manifest read_manifest(std::string_view text);
void check_library(const std::string& name);

/// The aliases of a .luaurc, by their names in lower case.
std::map<std::string, std::string> read_aliases(std::string_view text);

}  // namespace moonstate::detail
