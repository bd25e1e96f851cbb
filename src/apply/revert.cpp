#include "apply/revert.hpp"
#include "vm/layout/reshape.hpp"

namespace moonstate::detail {
namespace {

struct Reverter {
  void push(Datum value) const {
    switch (value.kind()) {
      case Kind::integer: return lua_pushinteger(L, value.integer());
      case Kind::number: return lua_pushnumber(L, value.number());
      case Kind::string: return push_text(L, graph.text(value));
      case Kind::boolean: return lua_pushboolean(L, value.boolean() ? 1 : 0);
      case Kind::node: break;
      default: return lua_pushnil(L);
    }
    const Raw object = origins.object(value.node()).raw();
    inspector.push(object.type != Raw::nil
                       ? object
                       : traits.find_permanent(graph.text(graph.get(value, Tag::name)))->value);
  }

  /// Returns how many.
  std::size_t set_entries(int table, NodeId id) const {
    std::size_t count = 0;
    for (std::size_t slot = 0; slot < graph.slots(id).size(); ++slot) {
      if (graph.slot_key(id, slot).is(Kind::tag)) continue;
      push(graph.slot_key(id, slot));
      push(graph.slots(id)[slot]);
      lua_rawset(L, table);
      ++count;
    }
    return count;
  }

  void revert_table(int table, NodeId id) const {
    push(graph.get(Datum::of_node(id), Tag::meta));
    lua_setmetatable(L, table);
    std::size_t left = set_entries(table, id);
    for_each_entry(L, table, [&] { --left; });
    if (left == 0) return;
    const bool has_binders_entries = traits.binder_tables.contains(origins.object(id).bits);
    for_each_entry(L, table, [&] {
      if (has_binders_entries && lua_islightuserdata(L, -2)) return;
      lua_pushvalue(L, -2);
      lua_pushnil(L);
      lua_rawset(L, table);
    });
    set_entries(table, id);
  }

  lua_State* L;
  const Inspector& inspector;
  const StateTraits& traits;
  const Graph& graph;
  const Origins& origins;
};

}  // namespace

void revert_to_boot(lua_State* L, const Inspector& inspector, const StateTraits& traits,
                    const Baseline& baseline, NodeId id) {
  const Origin& origin = baseline.origins().object(id);
  if (baseline.role(id) == Baseline::Role::none || (origin.type != Raw::table && !origin.is_cell())) return;
  const Reverter reverter{L, inspector, traits, baseline.graph(), baseline.origins()};
  inspector.push(origin.raw());
  if (origin.is_cell()) {
    reverter.push(baseline.graph().get(Datum::of_node(id), Tag::cell));
    lua_setupvalue(L, -2, origin.upvalue);
  } else {
    reverter.revert_table(lua_gettop(L), id);
    reshape_table(L, baseline.graph().layout(id));
  }
  lua_pop(L, 1);
}

}  // namespace moonstate::detail
