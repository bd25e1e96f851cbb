#pragma once

#include <unordered_map>

#include "base/hash.hpp"
#include "syntax/literals.hpp"
#include "syntax/outline.hpp"

namespace moonstate::detail {

/// A hash of a name or a string with its role, or of a literal with where it goes. Saves hold these.
using Word = std::uint32_t;
inline constexpr int word_bits = 24;

Word to_word(const Hash& hash);
Word word_of(FileSyntax::Role role, std::string_view text);
/// `target` is a variable or a key, or for an argument as in `spawn#2`.
Word word_of(std::string_view target, const Literal& value);

/// The target of a field of a constructor. `record` is that one's `id` or `name`, or else what it is given
/// to.
inline std::string target_in(std::string_view record, std::string_view key) {
  return std::string(record) + "." + std::string(key);
}

/// How often each word stands in a file, in the order in which they first do.
using Tally = std::vector<std::pair<Word, std::uint32_t>>;

/// What a save knows of a file's words and literals. It cannot be turned back into code.
struct Vocabulary {
  Tally words;
  /// And set-ups.
  Tally literals;
  /// For each function, a hash of its own tokens: see `wording_of`.
  std::vector<Word> wordings;
  /// See `tally_effects`.
  Tally effects;
};

/// A function's own tokens, without those of the functions in it. One that is no word has the role `none`.
struct Phrase {
  struct Item {
    Word word;
    FileSyntax::Role role;
    std::size_t token;
  };
  std::vector<Item> items;
};

std::vector<Phrase> phrases_of(const FileSyntax& syntax);
/// The hash that a function would have if each key of `instead` were its value.
Word wording_of(const Phrase& phrase, const std::unordered_map<Word, Word>& instead = {});
Vocabulary vocabulary_of(const FileSyntax& syntax, const Outline& outline);

}  // namespace moonstate::detail
