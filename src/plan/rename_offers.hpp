// A problem that a rename would mend has the line for `migrations/<v>.json` as its `fix`. That has a new name
// where only one thing could be meant, and else a word in capitals to replace.
#pragma once

#include "capture/code_catalog.hpp"
#include "plan/load_terms.hpp"

namespace moonstate::detail {

/// Adds it to the message too. Nothing happens where no migration could be run.
void offer_rename(Problem& problem, const LoadTerms& terms, std::string_view from, std::string_view to);

/// Unless that file is still there; returns whether it has. `catalog` has the files that run today.
bool offer_file_rename(Problem& problem, const LoadTerms& terms, const CodeCatalog& catalog,
                       const std::string& file);

/// Where a Lua migration must be put to mend this save.
std::string lua_migration_file(const LoadTerms& terms);

}  // namespace moonstate::detail
