#pragma once

#include <moonstate/snapshot.hpp>

struct lua_State;

// The serializer alone, for an engine with its own lua_State. It saves data, with sharing, cycles, metatables
// and weak tables. A function, coroutine or userdata must be a permanent, or it is refused with its path.
//
// `permanents` is the stack index of a table from names to the values that are saved by name, or 0 for none.
// The calls run no script, but for finalizers that are due before a restore begins. They raise no Lua error:
// they throw Error, and leave the stack as it was.
namespace moonstate {

Snapshot capture(lua_State* L, int index, int permanents = 0);
/// Pushes the value.
void restore(lua_State* L, const Snapshot& snapshot, int permanents = 0);

/// Captures a table's own fields, less its metatable and the fields that hold a permanent under its name.
Snapshot capture_globals(lua_State* L, int index, int permanents = 0);
/// Puts them back in the table at `index` and removes its other fields, but for those permanents. References
/// to the saved table come back as references to this one.
void restore_globals(lua_State* L, const Snapshot& snapshot, int index, int permanents = 0);

}  // namespace moonstate
