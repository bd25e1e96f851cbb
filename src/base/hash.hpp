#pragma once

#include <fmt/format.h>

#include <charconv>
#include <cstdint>
#include <optional>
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

/// Lists of short hashes are one text, with this many hexadecimal digits for each.
inline constexpr std::size_t short_hash_size = 8;
inline std::optional<std::uint32_t> take_short_hash(std::string_view& text) {
  if (text.size() < short_hash_size) return std::nullopt;
  std::uint32_t hash = 0;
  std::from_chars(text.data(), text.data() + short_hash_size, hash, 16);
  text.remove_prefix(short_hash_size);
  return hash;
}

inline constexpr std::size_t hex_word_size = 16;
inline std::string hex_word(std::uint64_t word) { return fmt::format("{:016x}", word); }

}  // namespace moonstate::detail
