#pragma once

#include <string>

#include "syntax/outline.hpp"
#include "syntax/vocabulary.hpp"

namespace moonstate::detail {

/// A field or a variable that a function always sets, and not from its own value.
struct SetUp {
  std::string_view name;
  FileSyntax::Role role = FileSyntax::field;
  /// The token of its name.
  std::size_t token = 0;
  FileSyntax::Span value;
};

/// One thing that a function sets up.
struct Subject {
  enum class Kind : std::uint8_t {
    /// Globals and file-level locals.
    variables,
    /// A table that the function makes.
    made,
    /// Its `self`, or its first parameter.
    given,
    /// Any other table that `path` leads to.
    reached,
  };

  Kind kind = Kind::variables;
  std::size_t function = 0;
  /// The names by which the function knows it, as `self` and `stats`; and what the first of those is.
  std::vector<std::string_view> path;
  FileSyntax::Role role = FileSyntax::none;
  /// Whether each call of the function comes by it, and from which step on.
  bool is_unconditional = true;
  std::size_t step = 0;
  /// Whether the function gives it a metatable, and the variables that it names for that.
  bool has_metatable = false;
  std::vector<std::string_view> classes;
  /// In the order of the source.
  std::vector<SetUp> set_ups;
};

/// Those of a file's functions. Its top level has none, since boot runs that again.
std::vector<Subject> find_subjects(const FileSyntax& syntax);
/// By function: the first token from which a call may have returned, or the end of the file.
std::vector<std::size_t> find_early_returns(const FileSyntax& syntax);

/// What a save holds of a set-up: one word for it in its place, and one for any of its name.
Word word_of(const Outline& outline, const Subject& subject, const SetUp& set_up);
Word word_of_any(const SetUp& set_up);

}  // namespace moonstate::detail
