#pragma once

#include <span>

#include "merge/renames.hpp"
#include "realm/load/migration_files.hpp"
#include "realm/realm.hpp"

namespace moonstate::detail {

/// The files in `migrations/` that take a save from its version to the program's.
class Migrations {
 public:
  /// A `<v>.lua`.
  struct Script {
    std::int64_t version;
    std::string file;
    /// The first step of the renames that is of a later version.
    std::size_t next_step;
  };

  /// Reads the renames. An Error names the file and the key of one that is mistyped.
  Migrations(const Program& program, std::int64_t from);

  const Renames& renames() const { return renames_; }
  /// Those of the newest version that has any.
  Renames::Names last_renamed() const { return steps_.empty() ? Renames::Names() : steps_.back().renamed; }
  /// The names that are gone for good.
  const std::set<std::string, std::less<>>& removed() const { return removed_; }
  const std::vector<Script>& scripts() const { return scripts_; }
  /// For a report, in the order in which they take effect.
  const std::vector<std::string>& lines() const { return lines_; }
  /// Where a rename that such a save needs must be put.
  std::string next_file() const;

  /// Fails if a chain of renames ends in a name that the game lacks. `booted` are the save's states.
  void check_renames(std::span<Realm* const> booted) const;
  static void run(const Script& script, Realm& state);

 private:
  struct RenameFile {
    std::string file;
    Renames::Names renamed;
  };

  void read(const std::string& file, std::string_view text);
  bool has_gone_since(const std::string& name, std::size_t step) const;
  bool exists(const std::string& name, std::span<Realm* const> booted) const;

  const Program& program_;
  std::int64_t from_;
  std::vector<RenameFile> steps_;
  Renames renames_;
  std::set<std::string, std::less<>> removed_;
  std::vector<Script> scripts_;
  std::vector<std::string> lines_;
  /// By file, for `exists`.
  mutable std::map<std::string, std::set<std::string>> record_names_;
};

}  // namespace moonstate::detail
