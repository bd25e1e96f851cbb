#include "syntax/literals.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <deque>
#include <optional>
#include <sstream>

#include "base/hash.hpp"
#include "syntax/lexer.hpp"

namespace moonstate::detail {
namespace {

std::optional<Literal> number_in(std::string_view text, bool is_negative) {
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  const char* end = text.data() + text.size();
  std::int64_t whole = 0;
  const auto read = std::from_chars(text.data() + (is_hex ? 2 : 0), end, whole, is_hex ? 16 : 10);
  if (read.ptr == end && read.ec == std::errc()) return is_negative ? -whole : whole;
  std::istringstream stream{std::string(text)};
  stream.imbue(std::locale::classic());
  double real = 0;
  if (is_hex || !(stream >> real)) return std::nullopt;
  return is_negative ? -real : real;
}

/// An escape that it does not know gives a text that no value has, so that literal only goes unnoticed.
std::string text_in(const Token& string) {
  std::string_view raw = string.contents();
  std::string text;
  if (string.text.starts_with('[')) {
    std::ranges::remove_copy(raw, std::back_inserter(text), '\r');
    return text.substr(text.starts_with('\n') ? 1 : 0);
  }
  for (std::size_t at = 0; at < raw.size(); ++at) {
    const std::size_t escape = raw[at] == '\\' && at + 1 < raw.size()
                                   ? std::string_view("nt\\\"'").find(raw[at + 1])
                                   : std::string_view::npos;
    text += escape == std::string_view::npos ? raw[at] : "\n\t\\\"'"[escape];
    at += escape == std::string_view::npos ? 0 : 1;
  }
  return text;
}

class LiteralScanner {
 public:
  explicit LiteralScanner(std::string_view text) : tokens_(tokenize(text)) {}

  std::vector<std::uint32_t> run() {
    for (std::size_t at = 0; at + 1 < tokens_.size(); ++at) {
      if (tokens_[at].is("function")) {
        at = end_of_function(at);
      } else if (tokens_[at].is("{")) {
        const bool is_inner_field = !open_.empty() && tokens_[at - 1].is("=");
        open_.push_back({is_inner_field ? key_before(at - 1) : ""});
      } else if (tokens_[at].is("}") && !open_.empty()) {
        close_constructor();
      } else if (tokens_[at].is("=") && at != 0) {
        read_assignment(at);
      }
    }
    std::ranges::sort(hashes_);
    return std::move(hashes_);
  }

 private:
  struct Constructor {
    std::string_view key;
    std::vector<std::pair<std::string_view, Literal>> fields;
  };

  std::size_t end_of_function(std::size_t at) const {
    for (int depth = 0; at + 1 < tokens_.size(); ++at) {
      depth += tokens_[at].is("function") || tokens_[at].is("if") || tokens_[at].is("do") ? 1 : 0;
      if (tokens_[at].is("end") && --depth == 0) break;
    }
    return at;
  }

  std::string_view key_before(std::size_t sign) {
    if (tokens_[sign - 1].kind == Token::Kind::name) return tokens_[sign - 1].text;
    const bool is_quoted = sign > 2 && tokens_[sign - 1].is("]") && tokens_[sign - 3].is("[") &&
                           tokens_[sign - 2].kind == Token::Kind::string;
    return is_quoted ? std::string_view(texts_.emplace_back(text_in(tokens_[sign - 2]))) : "";
  }

  /// Takes the expression at `at`, if it is a literal and no more.
  std::optional<Literal> take_literal(std::size_t& at) {
    const bool is_negative = tokens_[at].is("-");
    const std::size_t place = at + (is_negative ? 1 : 0);
    if (place + 1 >= tokens_.size()) return std::nullopt;
    const Token& token = tokens_[place];
    const Token& next = tokens_[at = place + 1];
    const bool goes_on = next.kind == Token::Kind::symbol ? !next.is(",") && !next.is(";") && !next.is("}")
                                                          : next.is("and") || next.is("or");
    if (goes_on) return std::nullopt;
    if (token.kind == Token::Kind::number) return number_in(token.text, is_negative);
    if (token.kind == Token::Kind::string) return std::string_view(texts_.emplace_back(text_in(token)));
    return token.is("true") || token.is("false") ? std::optional<Literal>(token.is("true")) : std::nullopt;
  }

  void read_assignment(std::size_t sign) {
    std::vector<std::string_view> keys = {key_before(sign)};
    for (std::size_t at = sign - 1; open_.empty() && at > 1 && tokens_[at - 1].is(","); at -= 2)
      keys.push_back(tokens_[at - 2].text);
    std::size_t at = sign + 1;
    for (auto key = keys.rbegin(); key != keys.rend(); ++key, ++at) {
      const std::optional<Literal> value = take_literal(at);
      if (!value || key->empty()) return;
      if (!open_.empty()) return open_.back().fields.push_back({*key, *value});
      hashes_.push_back(literal_hash("", *key, *value));
      if (!tokens_[at].is(",")) return;
    }
  }

  void close_constructor() {
    std::string_view record = open_.back().key;
    for (const std::string_view identity : {"name", "id"}) {
      for (const auto& [key, value] : open_.back().fields) {
        const auto* text = std::get_if<std::string_view>(&value);
        if (key == identity && text != nullptr && open_.size() > 1) record = *text;
      }
    }
    for (const auto& [key, value] : open_.back().fields) hashes_.push_back(literal_hash(record, key, value));
    open_.pop_back();
  }

  std::vector<Token> tokens_;
  std::deque<std::string> texts_;
  std::vector<Constructor> open_;
  std::vector<std::uint32_t> hashes_;
};

}  // namespace

std::uint32_t literal_hash(std::string_view record, std::string_view key, const Literal& value) {
  Hash hash;
  hash.add(record).add(key).add(value.index());
  if (const auto* text = std::get_if<std::string_view>(&value)) hash.add(*text);
  if (const auto* real = std::get_if<double>(&value)) hash.add(std::bit_cast<std::uint64_t>(*real));
  if (const auto* whole = std::get_if<std::int64_t>(&value)) hash.add(static_cast<std::uint64_t>(*whole));
  if (const auto* truth = std::get_if<bool>(&value)) hash.add(*truth ? 1U : 0U);
  return static_cast<std::uint32_t>(hash.value() >> 32);
}

std::vector<std::uint32_t> hash_literals(std::string_view text) { return LiteralScanner(text).run(); }

}  // namespace moonstate::detail
