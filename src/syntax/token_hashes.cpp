#include "syntax/token_hashes.hpp"

#include <algorithm>

#include "base/hash.hpp"

namespace moonstate::detail {
namespace {

constexpr std::uint64_t polynomial_base = 0xd6e8feb86659fd93U;

bool is_part_of_word(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
         static_cast<unsigned char>(c) >= 0x80;
}

/// Neither the kind of a string's quotes nor a file's line ends count.
std::uint64_t hash_of_token(const Token& token) {
  Hash hash;
  hash.add(static_cast<std::uint64_t>(token.kind));
  if (token.kind == Token::Kind::name && is_generated_name(token.text)) return hash.value();
  for (const char byte : token.kind == Token::Kind::string ? token.contents() : token.text) {
    if (byte != '\r') hash.add(static_cast<unsigned char>(byte));
  }
  return hash.value();
}

}  // namespace

Sign to_sign(std::uint64_t hash) { return Hash().add(hash).add(0).value() >> (64 - sign_bits); }

bool is_generated_name(std::string_view name) {
  return name.size() > 2 && name.front() == '_' &&
         name.find_first_not_of("0123456789", 1) == name.size() - 1 && name.back() == '_';
}

void TokenHashes::add(const Token& token, Scope scope) {
  const bool is_string = token.kind == Token::Kind::string;
  const bool is_number = token.kind == Token::Kind::number;
  const std::uint64_t hash = hash_of_token(token);
  const std::uint64_t kind = Hash().add(static_cast<std::uint64_t>(token.kind)).value();
  std::array<std::uint64_t, 4> sums{};
  sums[nothing] = hash;
  sums[numbers] = is_number ? kind : hash;
  sums[literals] = is_number || is_string ? kind : hash;
  sums[strings] = is_string ? kind : Hash().add(hash).add(static_cast<std::uint64_t>(scope)).value();
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += sums_.back()[i] * polynomial_base;
  sums_.push_back(sums);
  powers_.push_back(powers_.back() * polynomial_base);

  if (is_number || (token.kind == Token::Kind::name && !is_generated_name(token.text))) add_word(token.text);
  // A mended typo leaves most of a string's words.
  for (std::string_view rest = is_string ? token.contents() : ""; !rest.empty();) {
    const auto length =
        static_cast<std::size_t>(std::ranges::find_if_not(rest, is_part_of_word) - rest.begin());
    if (length != 0) add_word(rest.substr(0, length));
    rest.remove_prefix(std::min(length + 1, rest.size()));
  }
}

Sign TokenHashes::sign(std::size_t first, std::size_t end, Without without) const {
  return to_sign(sums_[end][without] - sums_[first][without] * powers_[end - first]);
}

void TokenHashes::add_word(std::string_view word) {
  const std::uint64_t hash = Hash().add(word).value();
  const auto feature_of = [](std::uint64_t value) {
    return static_cast<std::uint32_t>(to_sign(value) >> (sign_bits - sketch_bits));
  };
  add_feature(feature_of(hash));
  if (last_word_ != 0) add_feature(feature_of(Hash().add(last_word_).add(hash).value()));
  last_word_ = hash;
}

void TokenHashes::add_feature(std::uint32_t feature) {
  if (sketch_.size() == sketch_size && feature >= sketch_.back()) return;
  const auto place = std::ranges::lower_bound(sketch_, feature);
  if (place != sketch_.end() && *place == feature) return;
  sketch_.insert(place, feature);
  if (sketch_.size() > sketch_size) sketch_.pop_back();
}

void TokenHashes::add_sketch(const Sketch& inner) {
  for (const std::uint32_t feature : inner) add_feature(feature);
}

double likeness(const Sketch& a, const Sketch& b) {
  // Above the last hash of a full sketch, what it has is not known.
  std::uint32_t last_known = UINT32_MAX;
  for (const Sketch* sketch : {&a, &b}) {
    if (sketch->size() == sketch_size) last_known = std::min(last_known, sketch->back());
  }
  std::size_t shared = 0;
  std::size_t all = 0;
  for (auto x = a.begin(), y = b.begin(); x != a.end() || y != b.end(); ++all) {
    const std::uint32_t least = std::min(x != a.end() ? *x : UINT32_MAX, y != b.end() ? *y : UINT32_MAX);
    if (least > last_known) break;
    const bool in_a = x != a.end() && *x == least;
    const bool in_b = y != b.end() && *y == least;
    shared += in_a && in_b ? 1 : 0;
    x += in_a ? 1 : 0;
    y += in_b ? 1 : 0;
  }
  return all == 0 ? 0 : static_cast<double>(shared) / static_cast<double>(all);
}

}  // namespace moonstate::detail
