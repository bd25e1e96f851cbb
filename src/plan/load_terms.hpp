#pragma once

#include <moonstate/load.hpp>
#include <string>

#include "document/saved_outline.hpp"

namespace moonstate::detail {

/// What holds for one state of a load.
struct LoadTerms {
  StaleTasks stale_tasks = StaleTasks::fail;
  /// Null where the document comes from the running program.
  const SavedOutline* outline = nullptr;
  /// Where a rename must be put to mend this save.
  std::string migration_file;
  /// In a hot reload, a task whose call is gone carries on at what came after that.
  bool is_reload = false;
};

}  // namespace moonstate::detail
