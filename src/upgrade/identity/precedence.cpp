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

}  // namespace

ItemMatch find_item(ItemList& list, const ItemEvidence& evidence) {
  for (ItemRule* rule : item_rules) {
    if (const std::optional<ItemMatch> match = rule(list, evidence)) return *match;
  }
  return {std::nullopt, list.size() != 0};
}

}  // namespace moonstate::detail
