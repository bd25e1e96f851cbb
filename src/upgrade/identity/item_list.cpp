#include "upgrade/identity/item_list.hpp"

#include <algorithm>
#include <utility>

#include "base/hash.hpp"

namespace moonstate::detail {
namespace {

constexpr int content_depth = 3;

/// `keys` has a comma after each.
template <typename Visit>
void for_each_key(std::string_view keys, Visit visit) {
  for (std::size_t end = 0; (end = keys.find(',')) != std::string_view::npos; keys.remove_prefix(end + 1))
    visit(keys.substr(0, end));
}

}  // namespace

ItemList::ItemList(const OldBoot& baseline, NodeId table, bool of_entries)
    : baseline_(baseline), graph_(baseline.graph()), table_(table), of_entries_(of_entries) {
  parts_.cell = [&baseline](Datum cell) { return baseline.is_own_cell(cell); };
  const std::size_t end = of_entries ? graph_.slots(table).size() : graph_.items(table).size();
  while (of_entries && first_ < end && !graph_.slot_key(table, first_).is_node()) ++first_;
  size_ = end - first_;
}

std::uint64_t ItemList::hash_of_contents(std::size_t place) {
  for (std::size_t i = contents_.size(); i < size_; ++i) {
    // An entry goes by its key, so that a patch may change its value.
    contents_.push_back(content_hash(graph_, of_entries_ ? graph_.slot_key(table_, first_ + i) : member(i),
                                     content_depth, parts_));
    sum_ += Hash().add(i).add(contents_[i]).value();
  }
  return contents_[place];
}

std::uint64_t ItemList::hash_of_others(std::size_t place) {
  const std::uint64_t own = hash_of_contents(place);
  return sum_ - Hash().add(place).add(own).value();
}

Datum ItemList::field(Datum record, std::string_view key) const {
  const Datum value = graph_.get(record, key);
  if (!record.is_node() || graph_.is_table(record.node())) return value;
  if (key == "$fn") return graph_.get(record, Tag::fn);
  return parts_.cell(value) ? inside_cell(graph_, value) : Datum();
}

std::uint64_t ItemList::hash_of_fields(std::size_t place, std::string_view keys) const {
  Hash hash;
  for_each_key(keys,
               [&](std::string_view key) { hash.add(content_hash(graph_, field(member(place), key), 0)); });
  return hash.value();
}

/// Visits each value in the items, and in the tables that they own, after its table's number and its key. One
/// that is opened is visited as nil, and then part by part if `visit` returns true.
template <typename Visit>
void ItemList::for_each_part(Opening opening, Visit visit) const {
  std::vector<std::pair<NodeId, int>> queue = {{table_, 0}};
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const auto [id, depth] = queue[next];
    const std::size_t items = graph_.items(id).size();
    for (std::size_t slot = 0; slot < (depth == 0 ? items : graph_.slots(id).size()); ++slot) {
      const Datum value = graph_.slots(id)[slot];
      const Datum key = graph_.slot_key(id, slot);
      const bool is_opened = (slot < items || (opening == Opening::tables && key.is(Kind::string))) &&
                             depth < content_depth && value.is_node() && graph_.is_table(value.node()) &&
                             baseline_.edge(value.node()).parent == id &&
                             baseline_.edge(value.node()).slot == slot;
      if (visit(next, key, is_opened ? Datum() : value) && is_opened)
        queue.emplace_back(value.node(), depth + 1);
    }
  }
}

std::uint64_t ItemList::hash_of_all(const std::string& keys, Opening opening) {
  const auto [found, is_new] = hashes_of_all_.try_emplace({keys, opening});
  if (!is_new) return found->second;
  std::set<std::string_view> counted;
  for_each_key(keys, [&](std::string_view key) { counted.insert(key); });
  const FunctionParts parts{false, parts_.cell};
  Hash hash;
  for_each_part(opening, [&](std::size_t owner, Datum key, Datum value) {
    if (key.is(Kind::tag) || (key.is(Kind::string) && !counted.contains(graph_.text(key)))) return false;
    hash.add(owner)
        .add(content_hash(graph_, key, 0))
        .add(content_hash(graph_, value, content_depth - 1, parts));
    return true;
  });
  return found->second = hash.value();
}

template <typename HashOf>
ItemMatch ItemList::find(const std::string& kind, std::uint64_t hash, HashOf hash_of) {
  const auto [entry, is_new] = indexes_.try_emplace(kind);
  Index& index = entry->second;
  for (std::size_t i = 0; is_new && i < size_; ++i) {
    const auto [member, is_first] = index.emplace(hash_of(i), i);
    if (!is_first) member->second = several;
  }
  const auto found = index.find(hash);
  if (found == index.end()) return {};
  return found->second == several ? ItemMatch{std::nullopt, true} : ItemMatch{found->second};
}

ItemMatch ItemList::find_by_contents(std::uint64_t hash) {
  return find("contents", hash, [&](std::size_t place) { return hash_of_contents(place); });
}

ItemMatch ItemList::find_by_fields(const std::string& keys, std::uint64_t hash) {
  return find(keys, hash, [&](std::size_t place) { return hash_of_fields(place, keys); });
}

}  // namespace moonstate::detail
