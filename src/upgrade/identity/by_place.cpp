#include "upgrade/identity/rules.hpp"

namespace moonstate::detail {

/// If all the other items are as they were, the one at its place is it, however it was tuned.
std::optional<ItemMatch> item_by_unchanged_neighbours(ItemList& list, const ItemEvidence& evidence) {
  if (evidence.place >= list.size() || list.hash_of_others(evidence.place) != evidence.others)
    return std::nullopt;
  return ItemMatch{evidence.place};
}

/// So it is if the patch has only given the items, or the tables in them, new fields or new code.
std::optional<ItemMatch> item_by_unchanged_list(ItemList& list, const ItemEvidence& evidence) {
  const auto is_unchanged = [&](const std::optional<ItemEvidence::Fields>& all, ItemList::Opening opening) {
    return all && list.hash_of_all(all->keys, opening) == all->hash;
  };
  if (evidence.place >= list.size() || !(is_unchanged(evidence.whole_list, ItemList::Opening::lists) ||
                                         is_unchanged(evidence.nested_list, ItemList::Opening::tables)))
    return std::nullopt;
  return ItemMatch{evidence.place};
}

}  // namespace moonstate::detail
