// The order in which evidence counts. The first rule with an answer decides.
#include "upgrade/identity/rules.hpp"

namespace moonstate::detail {
namespace {

constexpr std::array item_rules = {
    item_by_id,                    // by_id.cpp
    item_by_unchanged_neighbours,  // by_place.cpp
    item_by_unchanged_list,        // by_place.cpp
    item_by_contents,              // by_contents.cpp
    item_by_scalar_fields,         // by_contents.cpp
};

constexpr std::array function_rules = {
    function_by_sole_name,    // by_name.cpp
    function_by_fingerprint,  // by_fingerprint.cpp
    function_by_shape,        // by_fingerprint.cpp
    function_by_boot_path,    // by_name.cpp
};

}  // namespace

ItemMatch find_item(ItemList& list, const ItemEvidence& evidence) {
  for (ItemRule* rule : item_rules) {
    if (const std::optional<ItemMatch> match = rule(list, evidence)) return *match;
  }
  return {std::nullopt, list.size() != 0};
}

const FunctionCode* find_function(const Namesakes& namesakes, const FunctionEvidence& evidence) {
  for (FunctionRule* rule : function_rules) {
    if (const FunctionCode* code = rule(namesakes, evidence)) return code;
  }
  return nullptr;
}

}  // namespace moonstate::detail
