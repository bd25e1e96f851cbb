#pragma once

#include <filesystem>
#include <moonstate/source.hpp>

namespace moonstate::detail {

struct FileStamp {
  std::filesystem::file_time_type written;
  std::uintmax_t size = 0;

  friend bool operator==(const FileStamp&, const FileStamp&) = default;
};

/// While a file's stamp is the same, so is its text. There is none unless `Source::folder` does the reading,
/// nor for a file so new that another write could get the same time.
std::optional<FileStamp> stamp_of_file(const Source& source, const std::string& path);

}  // namespace moonstate::detail
