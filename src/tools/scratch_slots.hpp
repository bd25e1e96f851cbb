#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <random>

namespace moonstate::detail {

/// A temporary folder for the slots of a game that is only being tried.
class ScratchSlots {
 public:
  ScratchSlots() = default;
  ScratchSlots(const ScratchSlots&) = delete;
  ScratchSlots& operator=(const ScratchSlots&) = delete;
  ~ScratchSlots() {
    std::error_code ignored;
    if (!folder_.empty()) std::filesystem::remove_all(folder_, ignored);
  }

  /// The first save makes it.
  const std::filesystem::path& folder() const {
    if (folder_.empty())
      folder_ = std::filesystem::temp_directory_path() /
                fmt::format("moonstate-slots-{:08x}", std::random_device()());
    return folder_;
  }

 private:
  mutable std::filesystem::path folder_;
};

}  // namespace moonstate::detail
