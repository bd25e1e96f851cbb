#include "upgrade/identity/rules.hpp"

namespace moonstate::detail {
namespace {

std::optional<ItemMatch> if_found(ItemMatch match) {
  return match.place ? std::optional(match) : std::nullopt;
}

}  // namespace

/// An item that was the only one with its contents is the only one that has them now.
std::optional<ItemMatch> item_by_contents(ItemList& list, const ItemEvidence& evidence) {
  return evidence.has_twin ? std::nullopt : if_found(list.find_by_contents(evidence.contents));
}

/// The same for its numbers, strings and booleans alone, where the patch has added fields or changed tables.
std::optional<ItemMatch> item_by_scalar_fields(ItemList& list, const ItemEvidence& evidence) {
  if (evidence.has_twin || !evidence.scalar_fields) return std::nullopt;
  return if_found(list.find_by_fields(evidence.scalar_fields->keys, evidence.scalar_fields->hash));
}

}  // namespace moonstate::detail
