#include "syntax/lexer.hpp"

#include <algorithm>
#include <array>

#include "base/fail.hpp"

namespace moonstate::detail {
namespace {

constexpr std::array<std::string_view, 22> keywords = {
    "and", "break", "do",  "else", "elseif", "end",    "false",  "for",  "function", "goto",  "if",
    "in",  "local", "nil", "not",  "or",     "repeat", "return", "then", "true",     "until", "while"};
constexpr std::array<std::string_view, 10> long_symbols = {
    "...", "..", "==", "~=", "<=", ">=", "<<", ">>", "//", "::"};

bool is_digit(char c) { return c >= '0' && c <= '9'; }
/// A Lua built with LUA_UCID takes each byte beyond ASCII for one.
bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
         static_cast<unsigned char>(c) >= 0x80;
}
bool is_line_end(char c) { return c == '\n' || c == '\r'; }

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(source) {}

  std::vector<Token> run() {
    std::vector<Token> tokens;
    // As Lua does for a file, skip a first line such as `#!/usr/bin/lua`.
    if (peek() == '#') at_ = std::min(source_.find('\n'), source_.size());
    for (skip_space(); at_ < source_.size(); skip_space()) {
      const std::size_t start = at_;
      const int line = line_;
      Token::Kind kind = read_token();
      const std::string_view text = source_.substr(start, at_ - start);
      if (kind == Token::Kind::name && std::ranges::binary_search(keywords, text))
        kind = Token::Kind::keyword;
      tokens.push_back({kind, text, line});
    }
    tokens.push_back({Token::Kind::end, {}, line_});
    return tokens;
  }

 private:
  char peek(std::size_t ahead = 0) const {
    return at_ + ahead < source_.size() ? source_[at_ + ahead] : '\0';
  }

  /// A line ends with LF, CR, or the two in either order.
  void advance() {
    const char passed = source_[at_++];
    if (!is_line_end(passed)) return;
    if (is_line_end(peek()) && peek() != passed) ++at_;
    ++line_;
  }

  void skip_space() {
    while (at_ < source_.size()) {
      if (peek() == ' ' || (peek() >= '\t' && peek() <= '\r')) {
        advance();
      } else if (peek() == '-' && peek(1) == '-') {
        at_ += 2;
        if (skip_long_brackets()) continue;
        while (at_ < source_.size() && !is_line_end(peek())) ++at_;
      } else {
        return;
      }
    }
  }

  /// False if none open here.
  bool skip_long_brackets() {
    if (peek() != '[') return false;
    std::size_t level = 0;
    while (peek(1 + level) == '=') ++level;
    if (peek(1 + level) != '[') return false;
    const std::string closing = "]" + std::string(level, '=') + "]";
    const std::size_t end = source_.find(closing, at_ + level + 2);
    if (end == std::string_view::npos) fail("line {}: a long string or comment does not end", line_);
    while (at_ < end + closing.size()) advance();
    return true;
  }

  void skip_quoted() {
    const char quote = source_[at_++];
    while (peek() != quote) {
      if (at_ == source_.size() || is_line_end(peek())) fail("line {}: a string does not end", line_);
      if (source_[at_++] != '\\' || at_ == source_.size()) continue;
      const bool skips_space = peek() == 'z';
      advance();
      while (skips_space && (peek() == ' ' || (peek() >= '\t' && peek() <= '\r'))) advance();
    }
    ++at_;
  }

  void skip_number() {
    const bool is_hex = peek() == '0' && (peek(1) == 'x' || peek(1) == 'X');
    const std::string_view exponents = is_hex ? "pP" : "eE";
    while (is_digit(peek()) || is_letter(peek()) || peek() == '.') {
      const bool has_sign =
          exponents.find(peek()) != std::string_view::npos && (peek(1) == '+' || peek(1) == '-');
      at_ += has_sign ? 2 : 1;
    }
  }

  Token::Kind read_token() {
    const char first = peek();
    if (is_letter(first)) {
      while (is_letter(peek()) || is_digit(peek())) ++at_;
      return Token::Kind::name;
    }
    if (is_digit(first) || (first == '.' && is_digit(peek(1)))) {
      skip_number();
      return Token::Kind::number;
    }
    if (first == '"' || first == '\'') {
      skip_quoted();
      return Token::Kind::string;
    }
    if (skip_long_brackets()) return Token::Kind::string;
    if (std::string_view("+-*/%^#&~|<>=(){}[];:,.").find(first) == std::string_view::npos)
      fail("line {}: no token starts with the byte {}", line_, int{static_cast<unsigned char>(first)});
    const std::string_view rest = source_.substr(at_);
    const auto is_next = [&](std::string_view symbol) { return rest.starts_with(symbol); };
    const auto longer =
        std::ranges::find_if(long_symbols, is_next);  // NOLINT(*-qualified-auto): no pointer in MSVC.
    at_ += longer == long_symbols.end() ? 1 : longer->size();
    return Token::Kind::symbol;
  }

  std::string_view source_;
  std::size_t at_ = 0;
  int line_ = 1;
};

}  // namespace

std::string_view Token::contents() const {
  const std::size_t delimiter = text[0] == '[' ? text.find('[', 1) + 1 : 1;
  return text.substr(delimiter, text.size() - 2 * delimiter);
}

std::vector<Token> tokenize(std::string_view source) { return Lexer(source).run(); }

}  // namespace moonstate::detail
