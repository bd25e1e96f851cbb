#pragma once

#include <memory>
#include <mutex>
#include <set>

#include "syntax/outline.hpp"
#include "syntax/vocabulary.hpp"

namespace moonstate::detail {

/// One of a game's Lua files. Any thread may use it.
class SourceFile {
 public:
  explicit SourceFile(std::string text);

  /// Of its text, whatever its line ends.
  const std::string& hash() const { return hash_; }
  /// It is read at first use. Empty if the text is no Lua.
  const Outline& outline() const;
  /// Why it is no Lua.
  const std::string& failure() const { return outline(), failure_; }
  /// It is read with the outline.
  const Vocabulary& vocabulary() const;
  /// It is large, so it is read anew. Empty if the text is no Lua.
  FileSyntax syntax() const;
  /// Those that it assigns by name: in its functions, or also at its top level.
  std::set<std::string_view> assigned_globals(bool with_top_level) const;

 private:
  std::string text_;
  std::string hash_;
  mutable std::once_flag is_read_;
  mutable Outline outline_;
  mutable std::string failure_;
  mutable Vocabulary vocabulary_;
};

/// A game's Lua files as they are today.
class SourceTree {
 public:
  virtual ~SourceTree() = default;

  /// Null if there is no such file, or a save may not name it.
  virtual std::shared_ptr<const SourceFile> file(const std::string& path) const = 0;
  /// In byte order.
  virtual std::vector<std::string> paths() const = 0;
  /// A file's key in `package.loaded`.
  virtual std::string module_name(const std::string& path) const = 0;
};

std::string source_hash(std::string_view text);

}  // namespace moonstate::detail
