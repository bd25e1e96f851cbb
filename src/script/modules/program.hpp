#pragma once

#include <moonstate/source.hpp>
#include <set>

#include "script/modules/folder_source.hpp"
#include "script/modules/manifest.hpp"
#include "syntax/source_file.hpp"

namespace moonstate::detail {

struct ScriptFile {
  std::string name;
  std::string file;
};

/// One version of a game's files. Each is read once, so all states agree on it until a reload.
class Program final : public SourceTree {
 public:
  explicit Program(Source source, bool is_for_saver = false);

  const Source& source() const { return source_; }
  const Manifest& manifest() const { return manifest_; }
  /// Those of the .luaurc in a folder ("" for the root), as they are written there.
  const std::map<std::string, std::string>& aliases_in(const std::string& folder) const;
  /// In byte order of name. Fails for an unknown state.
  const std::vector<ScriptFile>& scripts_of(std::string_view state) const;
  std::vector<std::string> state_names() const;

  /// Null if there is no such file. The text has no byte-order mark.
  const std::string* text(const std::string& file) const;
  /// What the Source has for it now, whatever was read before.
  std::optional<std::string> present_text(const std::string& file) const;
  /// For a text that the host has run and that the Source lacks.
  void learn(const std::string& file, std::string text) const;
  /// The path of a file that is there, in the case that the source lists it in. A file has no other name.
  std::string spelling_of(const std::string& path) const;
  /// The same, or nothing if the game has no such file. It never fails.
  std::optional<std::string> spelling_if_there(const std::string& path) const;
  /// Sorted, without hidden names.
  std::vector<std::string> list(const std::string& folder) const;

  std::shared_ptr<const SourceFile> file(const std::string& path) const override;
  std::vector<std::string> paths() const override;
  std::string module_name(const std::string& path) const override;

  /// A hash of what has been read so far: as it was then, or as it is now.
  std::uint64_t digest(bool afresh) const;
  /// Every name in a folder, as the source has them now.
  std::vector<std::string> list_all(const std::string& folder) const;

 private:
  struct File {
    std::optional<std::string> text;
    std::size_t hash = 0;
    /// What `digest` last saw, to spare it the next reading.
    std::optional<FileStamp> seen_stamp;
    std::size_t seen_hash = 0;
  };

  bool may_remember_absence() const;
  std::size_t present_hash(const std::string& path, File& file) const;
  std::vector<std::string> read_list(const std::string& folder) const;
  std::vector<ScriptFile> scripts_in(const std::string& folder) const;
  void find_states();

  Source source_;
  Manifest manifest_;
  mutable std::map<std::string, std::map<std::string, std::string>> aliases_;
  std::map<std::string, std::vector<ScriptFile>, std::less<>> states_;
  /// What stands in for a Saver's files of bytecode.
  std::map<std::string, std::string> outlines_;
  mutable std::map<std::string, File> files_;
  mutable std::map<std::string, std::shared_ptr<const SourceFile>> source_files_;
  mutable std::size_t absences_ = 0;
  using Names = std::set<std::string, std::less<>>;
  mutable std::map<std::string, Names> listings_;
  mutable std::map<std::string, std::vector<std::string>> folders_;
};

}  // namespace moonstate::detail
