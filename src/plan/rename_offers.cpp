#include "plan/rename_offers.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "graph/record_id.hpp"

namespace moonstate::detail {

void offer_rename(Problem& problem, const LoadTerms& terms, std::string_view from, std::string_view to) {
  if (terms.migration_file.empty()) return;
  const auto quoted = [](std::string_view name) {
    return nlohmann::json(name).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  };
  problem.fix = fmt::format("{}: {}", quoted(from), quoted(to));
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

void offer_rename_of_name(Problem& problem, const LoadTerms& terms, const CodeCatalog& catalog,
                          NameReader& names, Datum name) {
  const Graph& document = names.document();
  const std::span<const Datum> steps =
      name.is_node() ? document.items(name.node()) : std::span<const Datum>(&name, 1);
  if (terms.outline == nullptr || steps.empty() || !steps[0].is(Kind::string)) return;
  const std::string_view root = document.text(steps[0]);
  if (root.starts_with('(')) return;
  const std::string_view owner = file_of_function(root);
  const std::string file = owner.ends_with(".lua") ? std::string(owner) : terms.outline->file_of_module(root);
  if (offer_file_rename(problem, terms, catalog, file)) return;
  if (names.baseline().root(root) == no_node) {
    if (owner.size() != root.size()) offer_rename(problem, terms, root, file + ":NEW_NAME");
    return;
  }
  const Datum lost = names.find(name).lost_step;
  const Datum id = lost.is_node() ? identity_of(document, lost).value : lost;
  if (!id.is(Kind::string) && !(id.is(Kind::integer) && lost.is_node())) return;
  offer_rename(
      problem, terms,
      fmt::format("{}:#{}", file,
                  id.is(Kind::string) ? std::string(document.text(id)) : std::to_string(id.integer())),
      file + ":#NEW_ID");
}

}  // namespace moonstate::detail
