#include "syntax/literals.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numbers>
#include <sstream>

namespace moonstate::detail {
namespace {

/// 16 for what is no digit.
unsigned digit_value(char letter) {
  unsigned value = 16;
  std::from_chars(&letter, &letter + 1, value, 16);
  return value;
}

Literal hexadecimal_number(std::string_view digits) {
  const std::size_t power_at = std::min(digits.find_first_of("pP"), digits.size());
  std::uint64_t whole = 0;
  double real = 0;
  int shift = 0;
  bool is_fraction = false;
  for (const char letter : digits.substr(0, power_at)) {
    if (letter == '.') {
      is_fraction = true;
      continue;
    }
    whole = whole * 16 + digit_value(letter);
    real = real * 16 + digit_value(letter);
    shift -= is_fraction ? 4 : 0;
  }
  if (!is_fraction && power_at == digits.size()) return static_cast<std::int64_t>(whole);
  std::string_view exponent = digits.substr(std::min(power_at + 1, digits.size()));
  exponent.remove_prefix(exponent.starts_with('+') ? 1 : 0);
  std::int16_t power = 0;
  std::from_chars(exponent.data(), exponent.data() + exponent.size(), power);
  return std::ldexp(real, power + shift);
}

Literal number_in(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0X")) return hexadecimal_number(text.substr(2));
  std::int64_t whole = 0;
  const auto read = std::from_chars(text.data(), text.data() + text.size(), whole);
  if (read.ptr == text.data() + text.size() && read.ec == std::errc()) return whole;
  std::istringstream stream{std::string(text)};
  stream.imbue(std::locale::classic());
  double real = 0;
  return stream >> real || real < 1 ? real : HUGE_VAL;
}

void append_utf8(std::string& text, std::uint32_t code) {
  if (code < 0x80) return text.push_back(static_cast<char>(code));
  std::string tail;
  std::uint32_t room = 0x3f;
  for (; code > room; code >>= 6, room >>= 1)
    tail.insert(tail.begin(), static_cast<char>(0x80 | (code & 0x3f)));
  text += static_cast<char>((~room << 1) | code) + tail;
}

/// Takes any of the four ways to end a line from the start of `raw`.
bool take_line_end(std::string_view& raw) {
  if (!raw.starts_with('\n') && !raw.starts_with('\r')) return false;
  raw.remove_prefix(raw.starts_with("\r\n") || raw.starts_with("\n\r") ? 2 : 1);
  return true;
}

std::uint32_t take_digits(std::string_view& raw, unsigned base, std::size_t most) {
  std::uint32_t value = 0;
  for (; most > 0 && !raw.empty() && digit_value(raw[0]) < base; --most, raw.remove_prefix(1))
    value = value * base + digit_value(raw[0]);
  return value;
}

/// `raw` starts after the backslash.
void take_escape(std::string_view& raw, std::string& text) {
  if (take_line_end(raw)) return text.push_back('\n');
  if (digit_value(raw[0]) < 10) return text.push_back(static_cast<char>(take_digits(raw, 10, 3)));
  const char code = raw[0];
  raw.remove_prefix(1);
  if (code == 'x') return text.push_back(static_cast<char>(take_digits(raw, 16, 2)));
  if (code == 'z') return raw.remove_prefix(std::min(raw.find_first_not_of(" \t\r\n\f\v"), raw.size()));
  if (code == 'u') {
    raw.remove_prefix(raw.starts_with('{') ? 1 : 0);
    append_utf8(text, take_digits(raw, 16, raw.size()) & INT32_MAX);
    return raw.remove_prefix(raw.starts_with('}') ? 1 : 0);
  }
  const std::size_t known = std::string_view("abfnrtv").find(code);
  text += known == std::string_view::npos ? code : "\a\b\f\n\r\t\v"[known];
}

std::string text_in(const Token& string) {
  std::string_view raw = string.contents();
  const bool is_long = string.text.starts_with('[');
  if (is_long) take_line_end(raw);
  std::string text;
  while (!raw.empty()) {
    if (take_line_end(raw)) {
      text += '\n';
      continue;
    }
    const char letter = raw[0];
    raw.remove_prefix(1);
    if (letter == '\\' && !is_long && !raw.empty()) {
      take_escape(raw, text);
    } else {
      text += letter;
    }
  }
  return text;
}

std::optional<double> as_real(const Literal& value) {
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return static_cast<double>(*whole);
  return std::holds_alternative<double>(value) ? std::optional(std::get<double>(value)) : std::nullopt;
}

std::optional<Literal> combine_integers(std::string_view operation, std::int64_t a, std::int64_t b) {
  const auto wrapped = [&](auto function) {
    return static_cast<std::int64_t>(function(static_cast<std::uint64_t>(a), static_cast<std::uint64_t>(b)));
  };
  if (operation == "+") return wrapped(std::plus());
  if (operation == "-") return wrapped(std::minus());
  if (operation == "*") return wrapped(std::multiplies());
  if (a < 0 || b <= 0) return std::nullopt;
  return operation == "%" ? a % b : a / b;
}

std::optional<Literal> combine(std::string_view operation, const Literal& left, const Literal& right) {
  if (operation == "..") {
    constexpr std::size_t longest = 4096;
    std::string joined;
    for (const Literal* part : {&left, &right}) {
      if (part->index() != 1 && part->index() != 3) return std::nullopt;
      joined +=
          part->index() == 1 ? std::to_string(std::get<std::int64_t>(*part)) : std::get<std::string>(*part);
    }
    return joined.size() <= longest ? std::optional<Literal>(joined) : std::nullopt;
  }
  const std::optional<double> a = as_real(left);
  const std::optional<double> b = as_real(right);
  if (!a || !b) return std::nullopt;
  if (operation == "/") return *a / *b;
  if (operation == "^") return std::pow(*a, *b);
  if (left.index() == 1 && right.index() == 1)
    return combine_integers(operation, std::get<std::int64_t>(left), std::get<std::int64_t>(right));
  if (operation == "+" || operation == "-") return operation == "+" ? *a + *b : *a - *b;
  if (operation == "%") return std::nullopt;
  return operation == "*" ? *a * *b : std::floor(*a / *b);
}

std::optional<Literal> constant_of_math(std::string_view name) {
  if (name == "huge") return HUGE_VAL;
  if (name == "pi") return std::numbers::pi;
  if (name == "maxinteger") return std::int64_t{INT64_MAX};
  return name == "mininteger" ? std::optional<Literal>(std::int64_t{INT64_MIN}) : std::nullopt;
}

// NOLINTBEGIN(misc-no-recursion): the length of an expression that is tried bounds it.
struct Evaluator {
  static constexpr int unary = 4;

  static int precedence_of(const Token& token) {
    if (token.is("*") || token.is("/") || token.is("//") || token.is("%")) return 3;
    return token.is("..") ? 1 : token.is("+") || token.is("-") ? 2 : token.is("^") ? unary + 1 : 0;
  }

  std::optional<Literal> operand() {
    if (span.first == span.end) return std::nullopt;
    const Token& token = syntax.tokens[span.first++];
    if (token.is("-")) {
      const std::optional<Literal> value = expression(unary);
      return value ? combine("*", std::int64_t{-1}, *value) : std::nullopt;
    }
    if (token.is("(")) {
      std::optional<Literal> value = expression(0);
      return span.first != span.end && syntax.tokens[span.first++].is(")") ? value : std::nullopt;
    }
    if (token.is("math") && syntax.places[span.first - 1].role == FileSyntax::global &&
        span.first + 2 <= span.end && syntax.tokens[span.first].is(".")) {
      span.first += 2;
      return constant_of_math(syntax.tokens[span.first - 1].text);
    }
    const auto known = constants.find(token.text);
    const bool is_constant =
        known != constants.end() && syntax.places[span.first - 1].role != FileSyntax::inner_local;
    return is_constant ? known->second : value_of_literal(token);
  }

  std::optional<Literal> expression(int above) {
    std::optional<Literal> left = operand();
    while (left && span.first != span.end && precedence_of(syntax.tokens[span.first]) > above) {
      const Token& operation = syntax.tokens[span.first++];
      const std::optional<Literal> right = expression(precedence_of(operation) - (operation.is("^") ? 1 : 0));
      left = right ? combine(operation.text, *left, *right) : std::nullopt;
    }
    return left;
  }

  const FileSyntax& syntax;
  const Constants& constants;
  FileSyntax::Span span;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

std::optional<Literal> value_of_literal(const Token& token) {
  if (token.kind == Token::Kind::number) return number_in(token.text);
  if (token.kind == Token::Kind::string) return text_in(token);
  return token.is("true") || token.is("false") ? std::optional<Literal>(token.is("true")) : std::nullopt;
}

std::optional<Literal> evaluate(const FileSyntax& syntax, FileSyntax::Span span, const Constants& constants) {
  constexpr std::size_t most_tokens = 100;
  if (span.end - span.first > most_tokens) return std::nullopt;
  Evaluator evaluator{syntax, constants, span};
  std::optional<Literal> value = evaluator.expression(0);
  return evaluator.span.first == span.end ? value : std::nullopt;
}

}  // namespace moonstate::detail
