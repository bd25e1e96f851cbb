#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>

namespace moonstate::detail {

/// A recording that grows on disk. Its last line says how far play has come, and the next write replaces
/// that.
class SessionFile {
 public:
  explicit SessionFile(std::filesystem::path path);

  /// Throws Error, and then has written nothing that counts.
  void append(const std::string& lines, std::int64_t last_tick);

 private:
  std::filesystem::path path_;
  std::ofstream out_;
  std::streamoff size_ = 0;
  std::size_t end_line_size_ = 0;
  std::int64_t last_tick_ = -1;
};

}  // namespace moonstate::detail
