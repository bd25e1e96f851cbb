#pragma once

#include <span>
#include <vector>

#include "vm/layout/inspector.hpp"

namespace moonstate::detail {

/// Gives new tables the keys of a model without hashing any: tables of one size with the same keys can have
/// the same entries. It needs the layout. Nothing here allocates in Lua, or raises.
class TableTemplate {
 public:
  /// The model is on top. Its `keys`, all short strings that outlive this, are its only ones but for its
  /// items.
  TableTemplate(lua_State* L, const std::vector<Raw>& keys);

  /// Gives the table at `index` the keys and, in their order, the values on top, which it pops. Returns
  /// false, and changes nothing, unless the table was made with room for as many and is still without fields.
  bool fill(lua_State* L, int index) const;

 private:
  std::vector<std::byte> entries_;
  /// The entry of each key.
  std::vector<std::uint32_t> places_;
  std::ptrdiff_t last_free_ = 0;
};

/// Stores numbers as the items from `first` (from 0) on, in a table that was made with room for them.
void store_numbers(lua_State* L, int index, std::size_t first, std::span<const Raw> numbers);

}  // namespace moonstate::detail
