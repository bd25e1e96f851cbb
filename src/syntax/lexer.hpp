#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace moonstate::detail {

struct Token {
  enum class Kind : std::uint8_t { name, keyword, symbol, number, string, end };

  Kind kind = Kind::end;
  /// As it stands in the source, with any quotes.
  std::string_view text;
  int line = 0;

  /// For a keyword or a symbol, which no other token is spelt as.
  bool is(std::string_view spelling) const { return text == spelling; }
  /// What stands between a string's quotes or brackets, with its escapes as written.
  std::string_view contents() const;
};

/// The tokens of Lua 5.4 source, less comments, and an `end` token last. Throws Error, with the line, for a
/// string or a comment that does not end, or a byte that starts no token.
std::vector<Token> tokenize(std::string_view source);

}  // namespace moonstate::detail
