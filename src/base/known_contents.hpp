#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <set>
#include <string_view>

namespace moonstate::detail {

/// What this process has read from some files, or written to them. Any thread may use it.
class KnownContents {
 public:
  void note(const std::filesystem::path& file, std::string_view bytes) {
    const std::lock_guard guard(mutex_);
    hashes_[key_of(file)].insert(std::hash<std::string_view>()(bytes));
  }

  /// Whether another program has put these bytes in a file that this one has been using.
  bool is_foreign(const std::filesystem::path& file, std::string_view bytes) const {
    const std::lock_guard guard(mutex_);
    const auto known = hashes_.find(key_of(file));
    return known != hashes_.end() && !known->second.contains(std::hash<std::string_view>()(bytes));
  }

 private:
  static std::filesystem::path key_of(const std::filesystem::path& file) {
    return std::filesystem::absolute(file).lexically_normal();
  }

  mutable std::mutex mutex_;
  std::map<std::filesystem::path, std::set<std::size_t>> hashes_;
};

}  // namespace moonstate::detail
