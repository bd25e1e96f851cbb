#include <moonstate/serializer.hpp>

#include "apply/apply.hpp"
#include "capture/capture.hpp"
#include "document/document.hpp"
#include "graph/content.hpp"
#include "graph/expect.hpp"
#include "plan/functions.hpp"
#include "plan/resolve.hpp"
#include "vm/layout/reshape.hpp"

namespace moonstate {
namespace {

using namespace detail;

/// In the protected calls below, the permanents are at 1 and the value at 2.
void push_arguments(lua_State* L, int permanents, int index) {
  if (permanents != 0 && !lua_istable(L, permanents)) fail("the permanents must be a table");
  if (lua_checkstack(L, 2) == 0) fail("not enough memory");
  index = index == 0 ? 0 : lua_absindex(L, index);
  if (permanents == 0) {
    lua_pushnil(L);
  } else {
    lua_pushvalue(L, permanents);
  }
  if (index == 0) {
    lua_pushnil(L);
  } else {
    lua_pushvalue(L, index);
  }
}

/// Whether the entry on top is a permanent under its own name.
bool is_own_permanent(lua_State* L) {
  if (!lua_istable(L, 1)) return false;
  lua_pushvalue(L, -2);
  lua_rawget(L, 1);
  const bool is_same = lua_rawequal(L, -1, -2) != 0;
  lua_pop(L, 1);
  return is_same;
}

/// Equal values are to give equal bytes, so a table keeps only as much of its layout as its present `#`
/// needs. Returns whether any does.
bool trim_layouts(lua_State* L, const Inspector& inspector, const Origins& origins, Graph& graph) {
  bool has_any = false;
  for (NodeId id = 0; id < origins.end(); ++id) {
    lua_Unsigned length = graph.items(id).size();
    if (origins.object(id).type == Raw::table && graph.has_holes(id)) {
      inspector.push(origins.object(id).raw());
      length = inspector.knows_layout() ? peek_length(L) : lua_rawlen(L, -1);
      lua_pop(L, 1);
    }
    const auto size = static_cast<std::uint32_t>(length);
    const bool matters = length != graph.items(id).size();
    // An array that ends there has that length, but a sparse table's may be vast.
    constexpr std::size_t most_holes = 1 << 16;
    if (!matters || length < graph.slots(id).size() + most_holes)
      graph.set_layout(id, matters ? std::optional(TableLayout{size, size}) : std::nullopt);
    has_any = has_any || graph.layout(id) != nullptr;
  }
  return has_any;
}

Snapshot capture_value(lua_State* L, int index, int permanents, bool as_globals) {
  if (as_globals && !lua_istable(L, index)) fail("the globals must be a table");
  Graph graph;
  Datum value;
  bool has_layouts = false;
  {
    const CollectorPause pause(L);
    const Inspector inspector(L);
    StateTraits traits;
    Capture capture(inspector, graph, traits);
    std::set<std::string, std::less<>> skipped;
    const auto walk = [&](lua_State* inner) {
      if (lua_istable(inner, 1)) {
        for_each_entry(inner, 1, [&] {
          if (lua_type(inner, -2) != LUA_TSTRING) fail("the names of permanents must be strings");
        });
        read_permanents(inner, inspector, 1, traits.permanents);
      }
      capture.begin(heap_size(inner));
      if (as_globals) {
        for_each_entry(inner, 2, [&] {
          if (is_own_permanent(inner)) skipped.emplace(text_at(inner, -2));
        });
      }
      value = as_globals ? capture.add_bare(inspector.at(2), &skipped) : capture.add(inspector.at(2));
      capture.finish();
      has_layouts = trim_layouts(inner, inspector, capture.origins, graph);
    };
    push_arguments(L, permanents, index);
    protect(L, walk, 2);
  }
  const std::int64_t format = has_layouts ? format_version : value_format;
  Document::set_value(graph, value, format);
  refuse_unsavable(graph);
  order_object_keys(graph);
  return Snapshot(Document(std::move(graph)));
}

/// The keys and values of a table of globals, in turn, which is itself the one object that exists.
Policy policy_for_globals(const Graph& graph, Datum table) {
  const NodeId id = expect_table(graph, table, "the globals");
  Policy policy;
  policy.partners.set(id, 0);
  policy.is_opaque.set(id, true);
  for (std::size_t slot = 0; slot < graph.slots(id).size(); ++slot) {
    if (!graph.slot_key(id, slot).is(Kind::tag))
      policy.values.insert(policy.values.end(), {graph.slot_key(id, slot), graph.slots(id)[slot]});
  }
  return policy;
}

/// Leaves a new copy of the saved value. References to it are to the table at `alias`, if that is not 0.
void restore_value(lua_State* L, const Document& document, int permanents, int alias) {
  const std::optional<Datum> lone = document.lone_value();
  if (!lone) fail(Code::other_game, "it is a game's save, not that of a lone value");
  const Datum value = *lone;
  const Graph& graph = document.graph();
  // The collector works only when something is allocated, and a loop of restores may allocate nothing else.
  protect(L, [](lua_State* inner) { lua_newtable(inner); });
  const CollectorPause pause(L);
  const Inspector inspector(L);
  StateTraits traits;
  Origins existing;
  const auto learn = [&](lua_State* inner) {
    if (lua_istable(inner, 1)) read_permanents(inner, inspector, 1, traits.permanents);
    existing.objects.push_back({inspector.at(2).bits, Raw::table});
  };
  push_arguments(L, permanents, alias);
  protect(L, learn, 2);
  const Policy policy = alias == 0 ? Policy{.values = {value}} : policy_for_globals(graph, value);
  FunctionFinder functions(graph, nullptr, {});
  const Plan plan = resolve(graph, traits, functions, policy);
  expect_no_refusals(plan);
  Applier applier(L, inspector, graph, plan, traits, existing);
  const auto build = [&](lua_State* inner) {
    applier.hold_partners();
    applier.run();
    if (alias == 0) return applier.push(value);
    lua_newtable(inner);
    for (std::size_t i = 0; i < policy.values.size(); i += 2) {
      applier.push(policy.values[i]);
      applier.push(policy.values[i + 1]);
      lua_rawset(inner, -3);
    }
  };
  protect(L, build, 0, 1);
}

}  // namespace

Snapshot capture(lua_State* L, int index, int permanents) {
  return capture_value(L, index, permanents, false);
}

Snapshot capture_globals(lua_State* L, int index, int permanents) {
  return capture_value(L, index, permanents, true);
}

void restore(lua_State* L, const Snapshot& snapshot, int permanents) {
  restore_value(L, snapshot.document(), permanents, 0);
}

void restore_globals(lua_State* L, const Snapshot& snapshot, int index, int permanents) {
  if (!lua_istable(L, index)) fail("the globals must be a table");
  if (lua_checkstack(L, 4) == 0) fail("not enough memory");
  index = lua_absindex(L, index);
  permanents = permanents == 0 ? 0 : lua_absindex(L, permanents);
  // The table is touched only once the whole save has been read.
  restore_value(L, snapshot.document(), permanents, index);
  push_arguments(L, permanents, index);
  lua_rotate(L, -3, 2);
  const auto replace = [](lua_State* inner) {
    const auto copy_entry = [&](int from) {
      lua_pushvalue(inner, -2);
      lua_pushvalue(inner, -1);
      lua_rawget(inner, from);
      lua_rawset(inner, 2);
    };
    for_each_entry(inner, 3, [&] { copy_entry(3); });
    for_each_entry(inner, 2, [&] {
      if (!is_own_permanent(inner)) copy_entry(3);
    });
  };
  protect(L, replace, 3);
}

}  // namespace moonstate
