#pragma once

#include <filesystem>
#include <string>
#include <string_view>

// Paths are UTF-8 on every system.
namespace moonstate::detail {

inline std::string path_text(const std::filesystem::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

inline std::filesystem::path path_of(std::string_view text) {
  return std::u8string(text.begin(), text.end());
}

}  // namespace moonstate::detail
