#pragma once

#include "capture/code_catalog.hpp"
#include "upgrade/identity/item_list.hpp"

// "Which new thing is this old thing?" In goes the evidence that a save has; out comes the thing in today's
// game, or why there is none. Each kind of evidence is one rule in its own file, and precedence.cpp has their
// order. Nothing in this folder touches a lua_State.
namespace moonstate::detail {

/// What a step of a name says of an item of a list.
struct ItemEvidence {
  /// A hash of the fields with these keys, each of which has a comma after it.
  struct Fields {
    std::string keys;
    std::uint64_t hash = 0;
  };

  /// Its `id` or `name`. Where there is one, the rest is empty.
  std::optional<Fields> identity;
  std::size_t place = 0;
  std::uint64_t contents = 0;
  /// A hash of the list's other items, with their places.
  std::uint64_t others = 0;
  /// Whether another item had the same contents.
  bool has_twin = false;
  std::optional<Fields> scalar_fields;
  /// Over all the items of the list; and the same with the tables in them read field by field.
  std::optional<Fields> whole_list;
  std::optional<Fields> nested_list;
};

/// A rule gives nothing to leave the question to the next.
using ItemRule = std::optional<ItemMatch>(ItemList& list, const ItemEvidence& evidence);

ItemRule item_by_id;
ItemRule item_by_unchanged_neighbours;
ItemRule item_by_unchanged_list;
ItemRule item_by_contents;
ItemRule item_by_scalar_fields;

/// Tries the rules in their order.
ItemMatch find_item(ItemList& list, const ItemEvidence& evidence);

}  // namespace moonstate::detail
