#pragma once

#include <cstdint>
#include <vector>

#include "syntax/lexer.hpp"

namespace moonstate::detail {

/// What the parser has seen of a file, in terms of its tokens. It points into the text.
struct FileSyntax {
  /// What a token is a word for. The letters go into hashes that saves hold.
  enum Role : char {
    none = '-',
    global = 'g',
    file_local = 'l',
    inner_local = 'i',
    field = 'f',
    string = 's'
  };

  /// The tokens from `first` to just before `end`.
  struct Span {
    std::size_t first = 0;
    std::size_t end = 0;
  };

  struct Place {
    Role role = none;
    /// The index of the function that it is in, or `no_function` for a separator.
    std::uint32_t function = no_function;
    /// For a `{` or a `function`, the token that ends it.
    std::size_t end = 0;
    /// The variable or the key that the expression around it goes to.
    std::string_view target;
    /// Where it stands in an argument: what is called, and which argument from 1.
    std::string_view callee;
    int argument = 0;
    /// The step of its function that comes next.
    std::uint32_t step = 0;
    /// A number for the branch or the loop that it is in; 0 where each call of its function comes by it.
    std::uint32_t block = 0;
  };

  /// Also a local's declaration, and a constructor's field, whose target is its key.
  struct Assignment {
    Span target;
    Span value;
    bool is_in_constructor = false;
  };

  struct Call {
    std::string_view callee;
    std::vector<Span> arguments;
    /// The token after its callee, and its step.
    std::size_t token = 0;
    std::size_t step = 0;
  };

  struct Loop {
    Span head;
    Span body;
    bool is_numeric = false;
  };

  /// The variable or the key at which some tokens end, as `hp` is for `hero.hp`; for `list[i]`, that of the
  /// list.
  std::string_view last_name(Span span) const;
  /// The `[` of an index that ends with this `]`.
  std::size_t opening_bracket(std::size_t closing) const;

  static constexpr std::uint32_t no_function = ~std::uint32_t{0};

  std::vector<Token> tokens;
  /// By token.
  std::vector<Place> places;
  std::vector<Assignment> assignments;
  std::vector<Call> calls;
  std::vector<Loop> loops;
  /// By function, as they are written: a method's `self` is none.
  std::vector<std::vector<std::string_view>> parameters;
};

}  // namespace moonstate::detail
