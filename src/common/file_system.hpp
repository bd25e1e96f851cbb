#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "common/path_text.hpp"

namespace moonstate::detail {

/// The steps that change a disk, so that tests can fail each one or cut the power after it. They throw
/// std::system_error.
class FileSystem {
 public:
  using Path = std::filesystem::path;

  virtual ~FileSystem() = default;

  /// Makes a file that must not exist yet.
  virtual void create(const Path& file, std::string_view bytes) = 0;
  virtual void sync_file(const Path& file) = 0;
  virtual void rename(const Path& from, const Path& to) = 0;
  virtual bool remove(const Path& file) = 0;
  virtual void sync_folder(const Path& folder) = 0;
  /// Keeps other threads and processes out of a folder until the result is dropped. Null where the file
  /// system has no locks.
  virtual std::shared_ptr<void> lock(const Path& folder) = 0;
};

FileSystem& real_file_system();

}  // namespace moonstate::detail
