#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <random>

namespace moonstate::detail {

/// A temporary folder for the slots of a game that is only being tried.
struct ScratchSlots {
  ScratchSlots() = default;
  ScratchSlots(const ScratchSlots&) = delete;
  ScratchSlots& operator=(const ScratchSlots&) = delete;
  ~ScratchSlots() {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }

  const std::filesystem::path folder =
      std::filesystem::temp_directory_path() / fmt::format("moonstate-verify-{:08x}", std::random_device()());
};

}  // namespace moonstate::detail
