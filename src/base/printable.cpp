#include "base/printable.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <cstdint>

namespace moonstate::detail {
namespace {

/// The length of the character that starts `text`, if it is printable; otherwise 0.
std::size_t printable_length(std::string_view text) {
  const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(text[i]); };
  if (byte(0) >= ' ' && byte(0) <= '~') return 1;
  const auto size = static_cast<std::size_t>(std::countl_one(byte(0)));
  if (size < 2 || size > 4 || size > text.size()) return 0;
  std::uint32_t code = byte(0) & (0x7fU >> size);
  for (std::size_t i = 1; i < size; ++i) {
    if (byte(i) >> 6 != 2) return 0;
    code = code << 6 | (byte(i) & 0x3fU);
  }
  constexpr std::array<std::uint32_t, 3> lowest = {0xa0, 0x800, 0x10000};
  return code >= lowest.at(size - 2) && code <= 0x10ffff && code >> 11 != 0x1b ? size : 0;
}

std::string escape_controls(std::string_view text, bool keeps_lines) {
  std::string out;
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    if (length != 0) {
      out += text.substr(0, length);
    } else if (text[0] != '\n' && text[0] != '\t') {
      out += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    } else if (keeps_lines) {
      out += text[0];
    } else {
      out += text[0] == '\n' ? "\\n" : "\\t";
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return out;
}

}  // namespace

std::string printable(std::string_view text) { return escape_controls(text, false); }
std::string printable_lines(std::string_view text) { return escape_controls(text, true); }

}  // namespace moonstate::detail
