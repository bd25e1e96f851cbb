#include "upgrade/identity/rules.hpp"

namespace moonstate::detail {

/// A record with an `id` or a `name` is the one item that has it, and never any other.
std::optional<ItemMatch> item_by_id(ItemList& list, const ItemEvidence& evidence) {
  if (!evidence.identity) return std::nullopt;
  return list.find_by_fields(evidence.identity->keys, evidence.identity->hash);
}

}  // namespace moonstate::detail
