#pragma once

#include "graph/function_name.hpp"
#include "syntax/function_matching.hpp"

namespace moonstate::detail {

/// A document's `outline`, beside today's files. That of format 1 is empty.
class SavedOutline {
 public:
  /// Both must outlive it.
  SavedOutline(const Graph& document, const SourceTree& its_today);

  /// Whether the outline knows a file, and today's is another or none.
  bool has_changed(std::string_view file) const { return changed_.contains(file); }
  bool has_changes() const { return !changed_.empty(); }
  bool is_empty() const { return files_.is_nil(); }
  /// Never where it is empty.
  bool lacks(std::string_view file) const { return !is_empty() && document_.get(files_, file).is_nil(); }
  /// Those that it knows and that are gone.
  const std::vector<std::string>& lost_files() const { return lost_files_; }
  /// The file of a module that had run, or else where one of that name would be.
  std::string file_of_module(std::string_view name) const;
  const OldProgram& program() const;
  /// Empty if the file had not run.
  std::string_view module_name(std::string_view file) const;
  /// A closure's place among the `functions` of its file.
  std::optional<std::size_t> index_of(Datum closure) const;

  const SourceTree& today;

 private:
  const Graph& document_;
  Datum files_;
  std::set<std::string, std::less<>> changed_;
  std::vector<std::string> lost_files_;
  /// An unpatched load never needs it.
  mutable std::optional<OldProgram> program_;
};

}  // namespace moonstate::detail
