#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace moonstate::detail {

/// Saves hold these hashes, so the function is part of the format and the same on every machine.
class Hash {
 public:
  Hash& add(std::uint64_t word) {
    state_ = (state_ ^ word) * 0x9e3779b97f4a7c15U;
    state_ ^= state_ >> 29;
    return *this;
  }
  Hash& add(std::string_view text) {
    for (const char byte : text) add(static_cast<unsigned char>(byte));
    return add(text.size() + 256);
  }
  std::uint64_t value() const { return state_; }

 private:
  std::uint64_t state_ = 0x6d6f6f6e73746174U;
};

inline constexpr std::size_t hex_word_size = 16;
inline std::string hex_word(std::uint64_t word) { return fmt::format("{:016x}", word); }

}  // namespace moonstate::detail
