#include "plan/rename_offers.hpp"

#include <fmt/format.h>

#include "graph/record_id.hpp"
#include "json/host_json.hpp"

namespace moonstate::detail {

void offer_rename(Problem& problem, const LoadTerms& terms, std::string_view from, std::string_view to) {
  if (terms.migration_file.empty()) return;

  problem.fix = fmt::format("{}: {}", quote_for_json(from), quote_for_json(to));
  problem.message += fmt::format("; if it was renamed, put {} in {}", problem.fix, terms.migration_file);
}

bool offer_file_rename(Problem& problem, const LoadTerms& terms, const CodeCatalog& catalog,
                       const std::string& file) {
  if (terms.outline == nullptr || !file.ends_with(".lua") || terms.outline->today.file(file)) return false;
  std::vector<std::string> added;
  for (const auto& entry : catalog.files()) {
    if (entry.first.ends_with(".lua") && terms.outline->lacks(entry.first)) added.push_back(entry.first);
  }
  offer_rename(problem, terms, file,
               added.size() == 1 && terms.outline->lost_files().size() == 1 ? added[0] : "NEW_FILE.lua");
  return true;
}

std::string lua_migration_file(const LoadTerms& terms) {
  std::string file = terms.migration_file;
  if (const std::size_t ending = file.find(".json"); ending != std::string::npos)
    file.replace(ending, 5, ".lua");
  return file;
}

}  // namespace moonstate::detail
