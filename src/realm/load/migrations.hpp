#pragma once

#include "realm/load/migration_files.hpp"
#include "realm/realm.hpp"
#include "upgrade/outline/renames.hpp"

namespace moonstate::detail {

/// The files in `migrations/` that take a save from its version to the program's.
class Migrations {
 public:
  /// Reads the renames. An Error names the file and the key of one that is mistyped.
  Migrations(const Program& program, std::int64_t from);

  const Renames& renames() const { return renames_; }
  /// Those of the newest version that has any.
  Renames::Names last_renamed() const { return steps_.empty() ? Renames::Names() : steps_.back().renamed; }
  /// Where a rename that such a save needs must be put.
  std::string next_file() const;

  /// Fails if a chain of renames ends in a name that the game lacks. `booted` are the save's states so far.
  void check_renames(std::span<Realm* const> booted) const;
  void run(std::span<Realm* const> restored, LoadReport& report) const;

 private:
  struct RenameFile {
    std::string file;
    Renames::Names renamed;
  };

  bool exists(const std::string& name, std::span<Realm* const> booted) const;

  const Program& program_;
  std::int64_t from_;
  /// Those that apply.
  std::map<std::int64_t, MigrationFiles> files_;
  std::vector<RenameFile> steps_;
  Renames renames_;
};

}  // namespace moonstate::detail
