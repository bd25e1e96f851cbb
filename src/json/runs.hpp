#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>

#include "base/fail.hpp"

// The text of the side fields: lists of integers, with slashes between the lists.
namespace moonstate::detail {

/// Writes integers with commas between; `7x3` is three sevens.
class RunWriter {
 public:
  explicit RunWriter(std::string& out) : out_(out), start_(out.size()) {}

  void add(std::int64_t value) {
    if (count_ != 0 && value != value_) flush();
    value_ = value;
    ++count_;
  }
  void flush() {
    if (count_ == 0) return;
    std::array<char, 48> text;  // NOLINT(*-member-init): only what is written is read
    char* end = text.data();
    if (out_.size() != start_) *end++ = ',';
    end = std::to_chars(end, end + 20, value_).ptr;
    if (count_ > 1) {
      *end++ = 'x';
      end = std::to_chars(end, end + 20, count_).ptr;
    }
    out_.append(text.data(), end);
    count_ = 0;
  }

 private:
  std::string& out_;
  std::size_t start_;
  std::int64_t value_ = 0;
  std::uint64_t count_ = 0;
};

class RunReader {
 public:
  explicit RunReader(std::string_view text) : at_(text.data()), end_(text.data() + text.size()) {}

  std::optional<std::int64_t> next() {
    if (count_ == 0) {
      if (at_ == end_) return std::nullopt;
      count_ = 1;
      auto read = std::from_chars(at_, end_, value_);
      if (read.ec == std::errc() && read.ptr != end_ && *read.ptr == 'x')
        read = std::from_chars(read.ptr + 1, end_, count_);
      if (read.ec != std::errc() || count_ == 0) fail_invalid("a side field, such as `order`, is garbled");
      at_ = read.ptr == end_ ? end_ : read.ptr + 1;
    }
    --count_;
    return value_;
  }

 private:
  const char* at_;
  const char* end_;
  std::int64_t value_ = 0;
  std::uint64_t count_ = 0;
};

/// Takes what stands before the first slash off `text`.
inline std::string_view take_part(std::string_view& text) {
  const std::string_view part = text.substr(0, text.find('/'));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

}  // namespace moonstate::detail
