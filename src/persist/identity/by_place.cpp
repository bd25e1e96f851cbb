#include "persist/identity/rules.hpp"

namespace moonstate::detail {

/// If all the other items are as they were, the one at its place is it, however it was tuned.
std::optional<ItemMatch> item_by_unchanged_neighbours(ItemList& list, const ItemEvidence& evidence) {
  if (evidence.place >= list.size() || list.hash_of_others(evidence.place) != evidence.others)
    return std::nullopt;
  return ItemMatch{evidence.place};
}

/// So it is if the patch has only given the items new fields, or new code.
std::optional<ItemMatch> item_by_unchanged_list(ItemList& list, const ItemEvidence& evidence) {
  if (!evidence.whole_list || evidence.place >= list.size()) return std::nullopt;
  if (list.hash_of_all(evidence.whole_list->keys) != evidence.whole_list->hash) return std::nullopt;
  return ItemMatch{evidence.place};
}

}  // namespace moonstate::detail
