#pragma once

#include <set>

#include "realm/realm.hpp"

// A table with `__gc` owns something outside Lua. Where a load makes a copy of it, only one of the two may be
// finalized.
namespace moonstate::detail {

/// Remembers what such tables hold in a capture. Returns the hashes of that.
std::set<std::uint64_t> note_finalizable(Realm& state, const Graph& graph, const Origins& origins);
/// After a load: those of the old game that it has made copies of are never finalized.
void disarm_originals(Realm& state);
/// The addresses of those that there are; and after a load that has failed, disarms all others.
std::set<std::uint64_t> list_finalizable(lua_State* L);
void disarm_all_but(lua_State* L, const std::set<std::uint64_t>& spared);

}  // namespace moonstate::detail
