#pragma once

#include <array>

#include "syntax/lexer.hpp"
#include "syntax/outline.hpp"

namespace moonstate::detail {

/// The tokens of one function, in which each function inside is one token. Any run of them can be hashed at
/// once, so the cost does not grow with how deep calls and constructors nest.
class TokenHashes {
 public:
  /// What a hash passes over.
  enum Without { nothing, numbers, literals, strings };
  /// What a name stands for, which decides whether Lua holds its value in a register.
  enum class Scope : std::uint8_t { none, local, constant, upvalue, global };

  /// A function inside is added as its keyword.
  void add(const Token& token, Scope scope = Scope::none);
  std::size_t size() const { return sums_.size() - 1; }
  /// Of the tokens from `first` to just before `end`. One without strings also tells the scopes of names.
  Sign sign(std::size_t first, std::size_t end, Without without = nothing) const;
  Sign sign_from(std::size_t first, Without without = nothing) const { return sign(first, size(), without); }

  /// Has the sketch take in that of a function inside.
  void add_sketch(const Sketch& inner);
  const Sketch& sketch() const { return sketch_; }

 private:
  void add_word(std::string_view word);
  void add_feature(std::uint32_t feature);

  /// For each count of tokens, a polynomial of their hashes, for each `Without`; and the power of its base.
  std::vector<std::array<std::uint64_t, 4>> sums_ = {{}};
  std::vector<std::uint64_t> powers_ = {1};
  Sketch sketch_;
  std::uint64_t last_word_ = 0;
};

Sign to_sign(std::uint64_t hash);

/// Whether a compiler made it up, as Fennel does `_1_`. All such names count as one.
bool is_generated_name(std::string_view name);

/// From 0 to 1: about the share of their words that two functions have in common.
double likeness(const Sketch& a, const Sketch& b);

}  // namespace moonstate::detail
