#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/file_system.hpp"

namespace moonstate::detail {

/// Bytes to keep in another file before one is replaced, such as its backup.
struct KeptCopy {
  std::filesystem::path file;
  std::string bytes;
  /// It must outlast a power cut from before the file is replaced.
  bool is_only_copy = false;
  /// When those bytes were first written.
  std::optional<FileTime> written = {};
};

/// Replaces a file whole or not at all. `copies` is asked while the folder is locked, and what it gives is
/// written first.
void replace_file(FileSystem& disk, const std::filesystem::path& file, std::string_view bytes,
                  const std::function<std::vector<KeptCopy>()>& copies = {});

/// Makes a folder and those above it, durably.
void make_folder(FileSystem& disk, const std::filesystem::path& folder);

}  // namespace moonstate::detail
