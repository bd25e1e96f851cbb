#pragma once

#include "document/keys.hpp"
#include "graph/content.hpp"
#include "upgrade/old_boot.hpp"

namespace moonstate::detail {

struct ItemMatch {
  /// From 0.
  std::optional<std::size_t> place;
  /// Without a place: the item may be there, but cannot be told from others.
  bool is_ambiguous = false;
};

/// The members of one table that no key tells apart: its items, or else its entries whose keys are objects.
/// It has the hashes that the rules weigh. A closure counts as a record of its own upvalues.
class ItemList {
 public:
  ItemList(const OldBoot& baseline, NodeId table, bool of_entries);

  const Graph& graph() const { return graph_; }
  std::size_t size() const { return size_; }
  /// The table's slot for the place 0.
  std::size_t first_slot() const { return first_; }
  Datum member(std::size_t place) const { return graph_.slots(table_)[first_ + place]; }
  Datum field(Datum record, std::string_view key) const;

  // A list of keys is one text, with a comma after each.

  /// What of its records is read field by field: the lists in them, or also the tables under their keys.
  enum class Opening { lists, tables };

  std::uint64_t hash_of_contents(std::size_t place);
  std::uint64_t hash_of_others(std::size_t place);
  std::uint64_t hash_of_fields(std::size_t place, std::string_view keys) const;
  /// Neither a field with another key nor new code changes it.
  std::uint64_t hash_of_all(const std::string& keys, Opening opening);

  ItemMatch find_by_contents(std::uint64_t hash);
  ItemMatch find_by_fields(const std::string& keys, std::uint64_t hash);

 private:
  /// A place for each hash that only one member has, and `several` for the rest.
  using Index = std::unordered_map<std::uint64_t, std::size_t>;
  static constexpr std::size_t several = ~std::size_t{0};

  template <typename HashOf>
  ItemMatch find(const std::string& kind, std::uint64_t hash, HashOf hash_of);
  template <typename Visit>
  void for_each_part(Opening opening, Visit visit) const;

  const OldBoot& baseline_;
  const Graph& graph_;
  NodeId table_;
  bool of_entries_;
  FunctionParts parts_;
  std::size_t first_ = 0;
  std::size_t size_ = 0;
  std::vector<std::uint64_t> contents_;
  std::uint64_t sum_ = 0;
  std::map<std::string, Index> indexes_;
  std::map<std::pair<std::string, Opening>, std::uint64_t> hashes_of_all_;
};

/// The lists of one baseline, each made when it is first needed.
class ItemLists {
 public:
  explicit ItemLists(const OldBoot& baseline) : baseline_(baseline) {}

  ItemList& of(NodeId table, bool of_entries) {
    return lists_.try_emplace({table, of_entries}, baseline_, table, of_entries).first->second;
  }

 private:
  const OldBoot& baseline_;
  std::map<std::pair<NodeId, bool>, ItemList> lists_;
};

}  // namespace moonstate::detail
