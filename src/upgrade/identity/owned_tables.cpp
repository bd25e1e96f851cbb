#include "upgrade/identity/owned_tables.hpp"

#include "graph/content.hpp"

namespace moonstate::detail {

bool OwnedTables::is_plain_table(Datum value) const {
  return value.is_node() && saved_.is_table(value.node()) &&
         (saved_.keys(value.node()).empty() || saved_.keys(value.node())[0] != Tag::boot);
}

const OwnedTables::KeyComparison& OwnedTables::compare_keys_of(NodeId saved, NodeId boot) {
  const auto [found, is_new] =
      comparisons_.try_emplace(std::uint64_t{saved_.shape(saved)} << 32 | boot_.shape(boot));
  if (!is_new) return found->second;
  const auto is_named = [](Datum key) { return key.is(Kind::string) || key == Tag::meta; };
  for (const Datum key : boot_.keys(boot)) {
    if (is_named(key) && !saved_.find_slot(saved, boot_, key)) found->second.cleared.push_back(key);
  }
  for (const Datum key : saved_.keys(saved))
    found->second.has_new_keys |= is_named(key) && !boot_.find_slot(boot, saved_, key);
  return found->second;
}

/// A record goes by its `id` or `name`; one without, by its place in a list that looks as it did.
std::optional<std::size_t> OwnedTables::find_item(NodeId saved, NodeId boot, std::size_t slot) {
  const auto items = saved_.items(saved);
  const Datum record = boot_.items(boot)[slot];
  const Datum identity = identity_of(boot_, record).value;
  if (slot < items.size() && is_plain_table(items[slot]) &&
      same_scalar(saved_, identity_of(saved_, items[slot]).value, boot_, identity)) {
    if (!identity.is_nil()) return slot;
    if (items.size() == boot_.items(boot).size() &&
        !compare_keys_of(items[slot].node(), record.node()).has_new_keys)
      return slot;
  }
  if (identity.is_nil()) return std::nullopt;
  if (!by_identity_) by_identity_ = records_by_identity(saved_, saved);
  const auto found = by_identity_->find(content_hash(boot_, identity, 0));
  return found == by_identity_->end() ? std::nullopt : std::optional(found->second);
}

const std::vector<OwnedTables::Pair>& OwnedTables::children(NodeId saved, NodeId boot) {
  pairs_.clear();
  by_identity_.reset();
  const auto slots = boot_.slots(boot);
  for (std::size_t slot = 0; slot < slots.size(); ++slot) {
    if (!slots[slot].is_node()) continue;
    const NodeId child = slots[slot].node();
    if (baseline_.role(child) != OldBoot::Role::whole ||
        baseline_.edge(child) != Edge{boot, static_cast<std::uint32_t>(slot)})
      continue;
    const auto place = slot < boot_.items(boot).size()
                           ? find_item(saved, boot, slot)
                           : saved_.find_slot(saved, boot_, boot_.slot_key(boot, slot));
    if (place && is_plain_table(saved_.slots(saved)[*place]))
      pairs_.push_back({*place, saved_.slots(saved)[*place].node(), child});
  }
  return pairs_;
}

}  // namespace moonstate::detail
