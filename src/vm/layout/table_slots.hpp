#pragma once

#include <vector>
#include "vm/layout/inspector.hpp"

// A table's slots, as they lie in memory. All of it needs the layout, and nothing here raises.
namespace moonstate::detail {

/// The slots of its array, and then those of its hash part. They stay in place until a key is added.
std::size_t slot_count(Raw table);
/// Nil for a slot without a value.
Raw key_in_slot(Raw table, std::size_t slot);
/// Each after its slot.
std::vector<std::pair<std::size_t, std::uint64_t>> integer_keys_of(Raw table);

/// Calls the function at `function` with two items, from 1, of the table at `list`, whose array has them.
/// Returns whether its result is true. Unlike the rest, this may raise.
bool call_with_items(lua_State* L, int function, int list, int a, int b);

/// Lua notes in a table which metamethods it lacks, and forgets that whenever a key is added. So setting
/// those notes, in a table that has no key starting with `__`, shows later whether one has been.
void watch_for_new_keys(Raw table);
bool has_no_new_keys(Raw table);

}  // namespace moonstate::detail
