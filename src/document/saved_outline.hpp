#pragma once

#include "json/annex.hpp"
#include "syntax/function_matching.hpp"

namespace moonstate::detail {

/// The files that a state has run, each with its key in `package.loaded` if it has one.
struct RunFile {
  std::shared_ptr<const SourceFile> source;
  std::string module;

  friend bool operator==(const RunFile&, const RunFile&) = default;
};
using RunFiles = std::map<std::string, RunFile, std::less<>>;

/// What a save holds of those files in place of their text.
std::shared_ptr<const Annex> write_sources(const RunFiles& files);

/// What a save holds of the program that wrote it, beside today's files. That of format 1 is empty.
class SavedOutline {
 public:
  /// `files` has an entry for each path. The graph and the tree must outlive it.
  SavedOutline(const Graph& graph, Datum files, const SourceTree& its_today);
  /// From what `write_sources` gave.
  SavedOutline(const Annex& sources, const SourceTree& its_today);

  /// Knows each file from now on by the path that `renamed` gives.
  void rename_files(const std::function<std::string(const std::string&)>& renamed);

  /// Whether the outline knows a file, and today's is another or none.
  bool has_changed(std::string_view file) const { return changed_.contains(file); }
  const std::set<std::string, std::less<>>& changed_files() const { return changed_; }
  bool is_empty() const { return is_empty_; }
  /// Never where it is empty.
  bool lacks(std::string_view file) const { return !is_empty() && !files_.contains(file); }
  /// Those that it knows and that are gone.
  const std::vector<std::string>& lost_files() const { return lost_files_; }
  std::vector<std::string> files() const;

  /// The file of a module that had run, or else where one of that name would be.
  std::string file_of_module(std::string_view name) const;
  std::string module_of_file(const std::string& path) const;
  const OldProgram& program() const;
  /// Nothing in format 2.
  std::optional<Vocabulary> vocabulary(std::string_view file) const;

  const SourceTree& today;

 private:
  void compare_with_today();

  const Graph& graph_;
  bool is_empty_;
  Roots files_;
  std::set<std::string, std::less<>> changed_;
  std::vector<std::string> lost_files_;
  /// An unpatched load never needs it.
  mutable std::optional<OldProgram> program_;
};

/// The `outline` of a document, which in format 3 has only the functions in which frames wait.
Datum outline_in(const Graph& document);
/// Makes that from the `waits` of each file, which are by `outline_key`.
Field write_outline(Graph& document, const std::map<std::string, std::vector<Field>>& waits);
/// A closure's entry in one part of its file's outline. Nil if there is none.
Datum outline_entry(const Graph& document, Datum closure, std::string_view part);

}  // namespace moonstate::detail
