#include "game/shared_defaults.hpp"

#include "graph/expect.hpp"
#include "realm/crossing/crossing.hpp"

namespace moonstate::detail {
namespace {

/// A table's place among those lent, or 0 for `game.shared` itself; and a key.
using LentField = std::pair<lua_Integer, std::string>;

std::set<LentField, std::less<>> read_removed(const Graph& graph, Datum removed) {
  std::set<LentField, std::less<>> fields;
  for (const Datum entry : expect_list(graph, removed, "`removed`")) {
    const auto parts = expect_list(graph, entry, "an entry of `removed`");
    for (std::size_t i = 1; i < parts.size(); ++i)
      fields.emplace(expect_integer(parts[0], "a table's place"),
                     expect_text(graph, parts[i], "a removed key"));
  }
  return fields;
}

/// Pushes the lent table, if there is one.
bool push_lent(lua_State* L, lua_Integer place) {
  if (place != 0) return lua_rawgeti(L, push_registry(L, Registry::lent), place) == LUA_TTABLE;
  push_registry(L, Registry::shared);
  return true;
}

/// The string keys that a lent table has and its copy lacks.
std::set<LentField, std::less<>> find_missing(Realm& below, Realm& above) {
  std::set<LentField, std::less<>> missing;
  // Only `copies` allocates, and so raises, in here.
  protect(below.L(), [&](lua_State* originals) {
    protect(above.L(), [&](lua_State* copies) {
      const auto compare = [&](int copy, lua_Integer place) {
        lua_settop(originals, 0);
        if (!lua_istable(copies, copy) || !push_lent(originals, place)) return;
        for_each_entry(originals, -1, [&] {
          if (lua_type(originals, -2) != LUA_TSTRING) return;
          if (raw_field(copies, copy, text_at(originals, -2)) == LUA_TNIL)
            missing.emplace(place, text_at(originals, -2));
          lua_pop(copies, 1);
        });
      };
      compare(push_registry(copies, Registry::shared), 0);
      for_each_entry(copies, push_registry(copies, Registry::borrowed),
                     [&] { compare(lua_gettop(copies) - 1, lua_tointeger(copies, -1)); });
    });
  });
  return missing;
}

}  // namespace

Datum list_removed_fields(Graph& graph, const Roots& below, const Roots& above) {
  std::map<std::int64_t, std::vector<Datum>> removed;
  const auto compare = [&](Datum original, Datum copy, std::int64_t place) {
    if (!original.is_node() || !copy.is_node() || graph.shape(original.node()) == graph.shape(copy.node()))
      return;
    for (const Datum key : graph.keys(original.node())) {
      if (key.is(Kind::string) && !graph.find_slot(copy.node(), graph, key)) removed[place].push_back(key);
    }
  };
  compare(below.at(shared_root).value, above.at(shared_root).value, 0);
  const NodeId lent = below.at(lent_root).value.node();
  for (const auto [copy, place] : graph.fields(above.at(borrowed_root).value.node())) {
    const auto slot = place.is(Kind::integer) ? graph.find_slot(lent, graph, place) : std::nullopt;
    if (slot) compare(graph.slots(lent)[*slot], copy, place.integer());
  }
  std::vector<Datum> entries;
  for (auto& [place, keys] : removed) {
    keys.insert(keys.begin(), Datum::of_integer(place));
    entries.push_back(graph.add_list(keys));
  }
  return entries.empty() ? Datum() : graph.add_list(entries);
}

void carry_defaults(Realm& below, Realm& above, const Graph& graph, Datum removed) {
  auto missing = find_missing(below, above);
  for (const LentField& field : read_removed(graph, removed)) missing.erase(field);
  if (missing.empty()) return;
  // Each table, key and value in turn; a table arrives as its copy.
  const auto list_fields = [&](lua_State* L) {
    lua_newtable(L);
    lua_Integer count = 0;
    for (const LentField& field : missing) {
      push_lent(L, field.first);
      push_text(L, field.second);
      raw_field(L, -2, field.second);
      count += 3;
      for (int part = 0; part < 3; ++part) lua_rawseti(L, 1, count - part);
      lua_settop(L, 1);
    }
  };
  const auto set_fields = [](lua_State* L) {
    for (lua_Integer at = 1; lua_rawgeti(L, 1, at) == LUA_TTABLE; at += 3, lua_settop(L, 1)) {
      lua_rawgeti(L, 1, at + 1);
      lua_rawgeti(L, 1, at + 2);
      lua_rawset(L, 2);
    }
  };
  protect(below.L(), list_fields, 0, 1);
  receive(above, send(below, Crossing::up_again));
  protect(above.L(), set_fields, 1);
}

}  // namespace moonstate::detail
