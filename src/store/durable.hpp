#pragma once

#include "common/file_system.hpp"

namespace moonstate::detail {

/// Replaces a file whole or not at all. With a `backup` path, `previous` is asked, while the folder is
/// locked, for the bytes to keep there; it gives none to leave the backup as it is.
void replace_file(FileSystem& disk, const std::filesystem::path& file, std::string_view bytes,
                  const std::filesystem::path& backup = {},
                  std::string (*previous)(const std::filesystem::path&) = nullptr);

/// Makes a folder and those above it, durably.
void make_folder(FileSystem& disk, const std::filesystem::path& folder);

}  // namespace moonstate::detail
