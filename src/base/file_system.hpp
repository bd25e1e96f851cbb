#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/known_contents.hpp"
#include "base/path_text.hpp"

namespace moonstate::detail {

/// The steps that change a disk, so that tests can fail each one or cut the power after it. They throw
/// std::system_error.
class FileSystem {
 public:
  using Path = std::filesystem::path;

  virtual ~FileSystem() = default;

  /// Makes a file that must not exist yet, and returns only once its bytes are on the disk.
  virtual void create(const Path& file, std::string_view bytes) = 0;
  virtual void rename(const Path& from, const Path& to) = 0;
  virtual bool remove(const Path& file) = 0;
  virtual void sync_folder(const Path& folder) = 0;
  /// Keeps other threads and processes out of a folder until the result is dropped. Null where the file
  /// system has no locks. Throws Error if another keeps the lock for longer than `patience`.
  virtual std::shared_ptr<void> lock(const Path& folder, std::chrono::milliseconds patience) = 0;

  KnownContents known;
};

/// It is never destroyed, since a save in the background may outlast `main`.
FileSystem& real_file_system();
/// The path by which the system reaches a file however long that is. Only on Windows is it another.
std::filesystem::path long_path(const std::filesystem::path& path);

/// Longer than any save of another process takes, and short enough for a player to wait.
inline constexpr std::chrono::seconds lock_patience{10};

// MinGW's <filesystem> has only whole seconds of a file's time, and lists no folder whose path is long.
using FileTime = std::chrono::system_clock::time_point;
/// Nothing if it cannot be read.
std::optional<FileTime> time_written(const std::filesystem::path& file);
/// Does nothing on a disk that does not allow it.
void set_time_written(const std::filesystem::path& file, FileTime time);
std::vector<std::filesystem::path> file_names_in(const std::filesystem::path& folder,
                                                 std::error_code& failure);

}  // namespace moonstate::detail
