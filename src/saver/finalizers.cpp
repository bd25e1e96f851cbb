#include "saver/finalizers.hpp"

#include "graph/content.hpp"
#include "saver/engine_tables.hpp"
#include "vm/layout/collector_pause.hpp"
#include "vm/layout/inspector.hpp"
#include "vm/layout/object_lists.hpp"

namespace moonstate::detail {
namespace {

/// Pushes a weak table from each table that a save has held to the set of what it held then.
int push_saved_contents(lua_State* L) {
  const int contents = push_note(L, "finalizable");
  lua_getmetatable(L, push_registry(L, Registry::walks));
  lua_setmetatable(L, contents);
  lua_settop(L, contents);
  return contents;
}

}  // namespace

std::set<std::uint64_t> list_finalizable(lua_State* L) {
  std::set<std::uint64_t> addresses;
  for (const Raw table : list_finalizable_tables(L)) addresses.insert(table.bits);
  return addresses;
}

std::set<std::uint64_t> note_finalizable(Realm& state, const Graph& graph, const Origins& origins) {
  const std::set<std::uint64_t> finalizable = list_finalizable(state.L());
  std::set<std::uint64_t> hashes;
  for (NodeId id = origins.first; !finalizable.empty() && id < origins.end(); ++id) {
    const Origin& origin = origins.object(id);
    if (origin.type != Raw::table || !graph.has(id, Tag::meta) || !finalizable.contains(origin.bits))
      continue;
    const std::uint64_t hash = *hashes.insert(content_hash(graph, Datum::of_node(id), 1)).first;
    protect(state.L(), [&](lua_State* L) {
      const int contents = push_saved_contents(L);
      push_raw(L, origin.raw());
      lua_pushvalue(L, -1);
      if (lua_rawget(L, contents) == LUA_TNIL) lua_newtable(L), lua_replace(L, -2);
      lua_pushboolean(L, 1);
      lua_rawseti(L, -2, static_cast<lua_Integer>(hash));
      lua_rawset(L, contents);
    });
  }
  return hashes;
}

void disarm_originals(Realm& state) {
  bool has_any = false;
  protect(state.L(),
          [&](lua_State* L) { for_each_entry(L, push_saved_contents(L), [&] { has_any = true; }); });
  if (!has_any) return;
  const CollectorPause pause(state.L());
  Graph graph;
  const StateCapture loaded = state.capture(graph);
  const std::set<std::uint64_t> hashes = note_finalizable(state, graph, loaded.origins);
  std::set<std::uint64_t> in_play;
  for (const Origin& origin : loaded.origins.objects) {
    if (origin.type == Raw::table) in_play.insert(origin.bits);
  }
  protect(state.L(), [&](lua_State* L) {
    const int contents = push_saved_contents(L);
    for_each_entry(L, contents, [&] {
      if (in_play.contains(reinterpret_cast<std::uintptr_t>(lua_topointer(L, contents + 1)))) return;
      for_each_entry(L, contents + 2, [&] {
        if (!hashes.contains(static_cast<std::uint64_t>(lua_tointeger(L, -2)))) return;
        lua_pushnil(L);
        lua_setmetatable(L, contents + 1);
      });
    });
  });
}

void disarm_all_but(lua_State* L, const std::set<std::uint64_t>& spared) {
  for (const Raw table : lua_checkstack(L, 2) == 0 ? std::vector<Raw>() : list_finalizable_tables(L)) {
    if (spared.contains(table.bits)) continue;
    push_raw(L, table);
    lua_pushnil(L);
    lua_setmetatable(L, -2);
    lua_pop(L, 1);
  }
}

}  // namespace moonstate::detail
