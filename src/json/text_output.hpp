#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <string_view>

namespace moonstate::detail {

/// After a `header`, all so far must be readable without what follows.
enum class PieceEnd { anywhere, header, document };

/// Collects text and hands it on in pieces, so that a large document is never held whole.
class TextOutput {
 public:
  /// `take` may keep the piece by swapping it for another string.
  using Take = std::function<void(std::string& piece, PieceEnd end)>;

  explicit TextOutput(Take take) : take_(std::move(take)) {}

  /// Text that is copied at a fixed size, which needs no call.
  struct ShortText {
    std::array<char, 31> letters{};
    std::uint8_t size = 0;
  };

  void put(char byte) { *room(1) = byte, ++used_; }
  void put(const ShortText& text) {
    std::memcpy(room(sizeof text), &text, sizeof text);
    used_ += text.size;
  }
  /// A JSON string, unless the text needs an escape or is not ASCII.
  bool put_if_plain(std::string_view text) {
    char* at = room(text.size() + 2);
    bool is_plain = true;
    *at++ = '"';
    for (const char letter : text) {
      is_plain &= letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
      *at++ = letter;
    }
    *at = '"';
    used_ += is_plain ? text.size() + 2 : 0;
    return is_plain;
  }
  void put(std::string_view text) {
    if (text.empty()) return;
    std::memcpy(room(text.size()), text.data(), text.size());
    used_ += text.size();
  }
  template <typename Number>
  std::string_view put_number(Number value) {
    char* start = room(longest_number);
    const auto size =
        static_cast<std::size_t>(std::to_chars(start, start + longest_number, value).ptr - start);
    used_ += size;
    return {start, size};
  }
  /// A JSON string, from valid UTF-8.
  void put_quoted(std::string_view text);
  void put_hex(std::string_view bytes);
  void hand_on(PieceEnd end);

 private:
  static constexpr std::size_t longest_number = 32;
  static constexpr std::size_t piece_size = std::size_t{1} << 19;

  char* room(std::size_t size) {
    if (buffer_.size() - used_ < size) make_room(size);
    return buffer_.data() + used_;
  }
  void make_room(std::size_t size);

  Take take_;
  std::string buffer_;
  std::size_t used_ = 0;
};

}  // namespace moonstate::detail
