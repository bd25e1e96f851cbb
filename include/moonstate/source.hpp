#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace moonstate {

/// Where a game's files come from. Paths are UTF-8, relative to the game's root, with `/` between parts.
/// Fill in both functions to read from an archive of your own; they may throw.
struct Source {
  /// A file's bytes, or nothing if there is no such file.
  std::function<std::optional<std::string>(const std::string& path)> read;
  /// The names directly inside a folder ("" for the root), in any order. Those of folders end in `/`.
  std::function<std::vector<std::string>(const std::string& folder)> list;
  /// What messages call the game. For a `folder`, it is that path.
  std::string label = "the game";

  /// Throws Error if there is no such folder.
  static Source folder(const std::filesystem::path& root);
  static Source memory(std::map<std::string, std::string> files);
};

}  // namespace moonstate
