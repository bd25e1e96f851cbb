#include "json/text_output.hpp"

#include <algorithm>

namespace moonstate::detail {

void TextOutput::make_room(std::size_t size) {
  if (used_ + size > piece_size && used_ != 0) hand_on(PieceEnd::anywhere);
  buffer_.resize(std::max(used_ + size, std::clamp(buffer_.size() * 4, std::size_t{4096}, piece_size)));
}

void TextOutput::hand_on(PieceEnd end) {
  buffer_.resize(used_);
  used_ = 0;
  take_(buffer_, end);
}

void TextOutput::put_quoted(std::string_view text) {
  put('"');
  std::size_t plain = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char byte = text[at];
    if (static_cast<unsigned char>(byte) >= ' ' && byte != '"' && byte != '\\') continue;
    put(text.substr(plain, at - plain));
    plain = at + 1;
    put('\\');
    if (byte == '"' || byte == '\\' || byte == '\n' || byte == '\t') {
      put(byte == '\n' ? 'n' : byte == '\t' ? 't' : byte);
    } else {
      put("u00");
      put_hex({&byte, 1});
    }
  }
  put(text.substr(plain));
  put('"');
}

void TextOutput::put_hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  for (const char byte : bytes) {
    put(digits[static_cast<unsigned char>(byte) >> 4]);
    put(digits[static_cast<unsigned char>(byte) & 15]);
  }
}

}  // namespace moonstate::detail
