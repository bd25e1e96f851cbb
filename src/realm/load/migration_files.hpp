#pragma once

#include "script/modules/program.hpp"

namespace moonstate::detail {

/// The paths of one version's migration; either may be empty.
struct MigrationFiles {
  std::string renames;
  std::string script;
};

/// By version. Fails for each file in `migrations/` that looks like a migration and would never run.
std::map<std::int64_t, MigrationFiles> find_migration_files(const Program& program);

}  // namespace moonstate::detail
