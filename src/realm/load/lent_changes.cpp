#include "realm/load/lent_changes.hpp"

#include <algorithm>
#include <set>

#include "apply/apply.hpp"
#include "base/fail.hpp"
#include "base/hash.hpp"
#include "document/keys.hpp"
#include "document/sections.hpp"
#include "graph/content.hpp"
#include "graph/path.hpp"
#include "realm/crossing/crossing.hpp"
#include "realm/load/staged_state.hpp"

namespace moonstate::detail {
namespace {

using LoanKey = Loans::Entries::key_type;

Loans::Entries list_entries(const SavedState& state, std::map<NodeId, std::int64_t> places) {
  const Graph& graph = state.graph;
  places[state.root(root::shared)] = 0;
  Loans::Entries entries;
  for (const auto& [table, place] : places) {
    const auto add = [&, id = table, own = place](Datum key, std::span<const Datum> values) {
      Hash identity, likeness;
      std::vector<std::int64_t> held;
      for (const Datum value : values) {
        const auto lent = value.is_node() ? places.find(value.node()) : places.end();
        const bool is_object = value.is_node() && !graph.has(value.node(), Tag::name);
        if (lent != places.end()) held.push_back(lent->second);
        identity.add(is_object ? value.node() : content_hash(graph, value, 0));
        likeness.add(lent != places.end() ? static_cast<std::uint64_t>(lent->second)
                                          : content_hash(graph, value, 0));
      }
      entries[{own, content_hash(graph, key, 0)}] = {id, key, identity.value(), likeness.value(),
                                                     std::move(held)};
    };
    // Also where there are none, which so tells that the table is there.
    add({}, graph.items(table));
    for (const Field& field : graph.fields(table)) {
      if (!field.key.is_node()) add(field.key, {&field.value, 1});
    }
  }
  return entries;
}

Loans::Entry entry_at(const Loans::Entries& entries, const LoanKey& place) {
  const auto found = entries.find(place);
  return found == entries.end() ? Loans::Entry() : found->second;
}

struct Stages {
  bool has_changed(const LoanKey& place) const {
    return entry_at(before, place).identity != entry_at(after, place).identity;
  }

  const Loans::Entries& before;
  const Loans::Entries& after;
};

/// The places of the tables that play has changed above, and of those that hold them.
std::set<std::int64_t> find_played_places(const Loans::Entries& lent, const Loans::Entries& borrowed) {
  std::set<std::int64_t> played;
  std::multimap<std::int64_t, std::int64_t> holders;
  for (const auto& [place, entry] : borrowed) {
    if (entry.likeness != entry_at(lent, place).likeness) played.insert(place.first);
  }
  for (const auto& [place, entry] : lent) {
    if (!borrowed.contains(place)) played.insert(place.first);
    for (const std::int64_t held : entry.held) holders.emplace(held, place.first);
  }
  for (std::vector<std::int64_t> queue(played.begin(), played.end()); !queue.empty();) {
    auto [holder, end] = holders.equal_range(queue.back());
    for (queue.pop_back(); holder != end; ++holder) {
      if (played.insert(holder->second).second) queue.push_back(holder->second);
    }
  }
  return played;
}

std::string path_of_entry(const Graph& graph, PathFinder& paths, const Loans::Entry& entry) {
  return paths.path_to(entry.table) + (entry.key.is_nil() ? "" : step_for_key(graph, entry.key));
}

/// Calls `visit(place, entry, was_alike)` for each entry of a table of both that has changed only below.
template <typename Visit>
void for_each_change(const Graph& graph, const Stages& below, const Stages& above, Visit visit) {
  const std::uint64_t items = content_hash(graph, {}, 0);
  Loans::Entries all = below.after;
  all.insert(below.before.begin(), below.before.end());
  for (const auto& [place, entry] : all) {
    if (below.has_changed(place) && !above.has_changed(place) && above.after.contains({place.first, items}))
      visit(place, entry, entry_at(below.before, place).likeness == entry_at(above.before, place).likeness);
  }
}

/// What is handed up is a list of `{table, key, value}`. One without a key is of the metatable; one whose key
/// is the table itself is of the items.
enum Part : lua_Integer { changed_table = 1, changed_key, new_value };

void push_change(lua_State* L, const Graph& graph, std::int64_t place, Datum key) {
  const int change = lua_gettop(L) + 1;
  lua_createtable(L, new_value, 0);
  push_registry(L, place == 0 ? Registry::shared : Registry::lent);
  if (place != 0 && lua_rawgeti(L, -1, place) != LUA_TTABLE) return lua_settop(L, change);
  const int table = lua_gettop(L);
  lua_pushvalue(L, table);
  lua_rawseti(L, change, changed_table);
  key.is_nil() ? lua_pushvalue(L, table) : push_scalar(L, graph, key);
  lua_pushvalue(L, -1);
  lua_rawseti(L, change, changed_key);
  if (key.is_nil()) {
    lua_newtable(L);
    for (lua_Integer i = 1; lua_rawgeti(L, table, i) != LUA_TNIL; ++i) lua_rawseti(L, -2, i);
    lua_pop(L, 1);
  } else if (key != Tag::meta) {
    lua_rawget(L, table);
  } else if (lua_getmetatable(L, table) == 0) {
    lua_pushnil(L);
  }
  lua_rawseti(L, change, new_value);
  lua_settop(L, change);
}

void apply_lent_changes(lua_State* L) {
  enum : std::uint8_t { list = 1, change, table, key, value };
  for (lua_Integer at = 1; lua_rawgeti(L, list, at) == LUA_TTABLE; ++at, lua_settop(L, list)) {
    for (const lua_Integer part : {changed_table, changed_key, new_value}) lua_rawgeti(L, change, part);
    if (!lua_istable(L, table)) continue;
    if (lua_isnil(L, key)) {
      lua_setmetatable(L, table);
    } else if (lua_rawequal(L, table, key) == 0) {
      lua_rawset(L, table);
    } else {
      for (lua_Integer i = 1; lua_rawgeti(L, table, i) + lua_rawgeti(L, value, i) != LUA_TNIL;
           ++i, lua_pop(L, 1))
        lua_rawseti(L, table, i);
    }
  }
}

}  // namespace

Loans list_loans(const SavedState& state) {
  const Graph& graph = state.graph;
  const auto entries_of = [&](std::string_view label) {
    std::map<NodeId, std::int64_t> places;
    for (const auto [place, table] :
         graph.entries(state.root(label) == no_node ? Datum() : Datum::of_node(state.root(label)))) {
      if (place.is(Kind::integer) && is_table(graph, table)) places[table.node()] = place.integer();
    }
    return list_entries(state, std::move(places));
  };
  return {entries_of(root::lent), entries_of(root::borrowed)};
}

namespace {

void refuse_lent_conflicts(StagedState& below, StagedState& above, const Stages& lent,
                           const Stages& borrowed) {
  const Graph& graph = below.saved().graph;
  below.saved().set_paths();
  PathFinder paths(graph);
  std::vector<Problem> problems;
  for_each_change(graph, lent, borrowed, [&](const LoanKey&, const Loans::Entry& entry, bool was_alike) {
    if (was_alike) return;
    const std::string path = path_of_entry(graph, paths, entry);
    const std::string fix = "have the migration change it through game.shared, in every state";
    problems.push_back(
        {Code::change_dropped, path, "", 0,
         fmt::format("a migration has changed {}, but the state '{}' has changed its copy too; {}", path,
                     above.realm->runtime->name, fix),
         fix});
  });
  if (!problems.empty()) throw Error(std::move(problems));
}

void carry_changes(StagedState& below, StagedState& above, const Stages& lent, const Stages& borrowed,
                   LoadReport& report) {
  below.saved().set_paths();
  PathFinder paths(below.saved().graph);
  const std::set<std::int64_t> played = find_played_places(lent.before, borrowed.before);
  const Graph& graph = below.saved().graph;
  std::vector<std::pair<std::int64_t, Datum>> carried;
  std::set<std::int64_t> still_held;
  for (const auto& entry : lent.after) still_held.insert(entry.second.held.begin(), entry.second.held.end());
  for_each_change(graph, lent, borrowed,
                  [&](const LoanKey& place, const Loans::Entry& entry, bool was_alike) {
                    const auto is_lost = [&](std::int64_t held) {
                      return played.contains(held) && !still_held.contains(held);
                    };
                    if (was_alike && std::ranges::none_of(entry_at(lent.before, place).held, is_lost))
                      return void(carried.emplace_back(place.first, entry.key));
                    report.not_arrived.push_back(fmt::format("{}: play has changed it in the state '{}'",
                                                             path_of_entry(graph, paths, entry),
                                                             above.realm->runtime->name));
                  });
  if (carried.empty()) return;

  const auto list_changes = [&](lua_State* L) {
    lua_newtable(L);
    lua_Integer count = 0;
    for (const auto& [place, key] : carried) {
      push_change(L, graph, place, key);
      lua_rawseti(L, 1, ++count);
    }
  };
  about("what the patch does to game.shared", [&] {
    protect(below.realm->L(), list_changes, 0, 1);
    receive(*above.realm, send(*below.realm, Crossing::up_again));
    protect(above.realm->L(), apply_lent_changes, 1);
  });
  above.read_back();
}

}  // namespace

void carry_migrated_loans(StagedState& below, StagedState& above) {
  const Loans lender = list_loans(below.saved());
  const Loans borrower = list_loans(above.saved());
  const Stages lent{below.loans.before_migrations.lent, lender.lent};
  const Stages borrowed{above.loans.before_migrations.borrowed, borrower.borrowed};
  refuse_lent_conflicts(below, above, lent, borrowed);
  // What does not arrive now is reported by the last carrying.
  LoadReport unheard;
  carry_changes(below, above, lent, borrowed, unheard);
}

void carry_lent_changes(StagedState& below, StagedState& above, LoadReport& report) {
  carry_changes(below, above, {below.loans.as_saved.lent, list_loans(below.saved()).lent},
                {above.loans.as_saved.borrowed, list_loans(above.saved()).borrowed}, report);
}

}  // namespace moonstate::detail
