#include "syntax/source_file.hpp"

#include <moonstate/error.hpp>

#include "base/hash.hpp"

namespace moonstate::detail {

std::string source_hash(std::string_view text) {
  std::string same_everywhere(text);
  std::erase(same_everywhere, '\r');
  return hex_word(Hash().add(same_everywhere).value());
}

SourceFile::SourceFile(std::string text) : text_(std::move(text)), hash_(source_hash(text_)) {}

const Outline& SourceFile::outline() const {
  std::call_once(is_read_, [this] {
    try {
      FileSyntax syntax;
      outline_ = read_outline(text_, &syntax);
      vocabulary_ = vocabulary_of(syntax, outline_);
    } catch (const Error& error) {
      failure_ = error.what();
    }
  });
  return outline_;
}

const Vocabulary& SourceFile::vocabulary() const {
  outline();
  return vocabulary_;
}

FileSyntax SourceFile::syntax() const {
  FileSyntax syntax;
  if (!outline().empty()) read_outline(text_, &syntax);
  return syntax;
}

std::set<std::string_view> SourceFile::assigned_globals(bool with_top_level) const {
  std::set<std::string_view> names;
  for (const FunctionOutline& function : outline()) {
    if (with_top_level || function.signs.parent >= 0)
      names.insert(function.assigned_globals.begin(), function.assigned_globals.end());
  }
  return names;
}

}  // namespace moonstate::detail
