#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "document/saved_outline.hpp"
#include "syntax/usage.hpp"
#include "syntax/vocabulary.hpp"

namespace moonstate::detail {

/// How the words and literals of today's source differ from those of the program that saved.
class SourceChange {
 public:
  using Role = FileSyntax::Role;

  /// `its_running` are the files that today's boot has run. The scripts of other states than this one do not
  /// count.
  SourceChange(const SavedOutline& its_outline, std::set<std::string> its_running, std::string_view state);

  /// False for a save that does not know its words.
  bool is_known() const { return is_known_; }

  bool had(Word word) const { return old_words_.contains(word); }
  bool has(Word word) const { return words_.contains(word); }
  /// As a global, a field or a string.
  bool had_name(std::string_view name) const;
  bool has_name(std::string_view name) const;
  /// Whether some file has a word or a literal less often than it had, or more often.
  bool has_lost(Word word) const { return lost_.contains(word); }
  bool has_gained(Word word) const { return gained_.contains(word); }

  /// For a word of `Vocabulary::literals`: whether the old source had it.
  bool had_literal(Word word) const { return old_literals_.contains(word); }
  /// Whether the program that saved had no function with the tokens of this one of today's, in that file.
  bool is_edited(const std::string& path, std::size_t function) const;
  /// How much more often the whole source has a word or a literal.
  std::int64_t net_change(Word word) const { return net_changes_.contains(word) ? net_changes_.at(word) : 0; }
  /// Whether the old source, or today's, gives one of these targets that literal.
  bool spells(bool is_old, std::span<const std::string> targets, const Literal& value) const;

  /// Whether the words first stand in this order in one changed file, as it was or as it is.
  bool has_order(bool is_old, std::span<const Word> words) const;

  struct File {
    /// Empty where the file is new, or gone.
    Vocabulary before;
    std::shared_ptr<const SourceFile> today;
    /// The words that it had and no longer has, and the reverse, in the order in which they first stand.
    std::vector<Word> gone;
    std::vector<Word> come;
  };
  /// Those that differ.
  const std::map<std::string, File>& files() const { return files_; }
  const Usage& usage() const { return usage_; }

  const SavedOutline& outline;
  const std::set<std::string> running;
  /// For each variable or field that has been renamed, its old name.
  std::map<std::string, std::string, std::less<>> former_names;

 private:
  void compare(const std::string& path);

  bool is_known_ = false;
  std::unordered_set<Word> old_words_, words_, old_literals_, literals_, lost_, gained_;
  std::unordered_map<Word, std::int64_t> net_changes_;
  std::map<std::string, File> files_;
  Usage usage_;
};

}  // namespace moonstate::detail
