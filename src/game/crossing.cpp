#include "game/crossing.hpp"

#include "common/fail.hpp"
#include "persist/parcel.hpp"
#include "persist/restore.hpp"
#include "script/modules.hpp"

namespace moonstate::detail {
namespace {

struct Delivery {
  Parcel parcel;
  /// For tables that belong to the state below, their place in its `Kept::lent`.
  std::vector<std::pair<NodeId, lua_Integer>> loans;
};

/// The files of a state's scripts that no `require` has made modules too.
std::set<std::string, std::less<>> private_files_of(const Graph& graph, Roots& roots) {
  std::set<std::string, std::less<>> files;
  for (const auto [name, record] : graph.fields(roots[modules_root].value.node())) {
    const Datum file = graph.get(record, "file");
    if (!graph.get(record, "script").is_nil() && file.is(Kind::string) && name.is(Kind::string) &&
        !roots.contains(graph.text(name)))
      files.emplace(graph.text(file));
  }
  return files;
}

Delivery send(GameState& from, Crossing way) {
  const CollectorPause pause(from.L());
  Graph captured;
  StateCapture sender = from.capture(captured, GameState::Reach::modules_and_cargo);
  const Datum shared = sender.roots[shared_root].value;
  const Datum records = sender.roots[modules_root].value;
  const auto private_files = private_files_of(captured, sender.roots);
  for (const char* root : {shared_root, "(lent)", "(borrowed)", "(walks)"}) sender.roots.erase(root);
  const Baseline present(std::move(captured), std::move(sender.origins), std::move(sender.roots),
                         sender.module_spans, from.code_index, true);
  const Graph& graph = present.graph();
  Delivery delivery{pack(present, Comparison(graph, present.origins(), *from.baseline), shared, sender.cargo,
                         private_files),
                    {}};
  Parcel& parcel = delivery.parcel;
  for (const std::string& root : parcel.roots) {
    const Datum file = graph.get(graph.get(records, root), "file");
    parcel.files.emplace(file.is(Kind::string) ? graph.text(file) : file_of_function(root));
  }
  std::erase_if(parcel.files, [](const std::string& file) { return !file.ends_with(".lua"); });

  Inspector inspector(from.L());
  protect(from.L(), [&](lua_State* L) {
    const int list = push_kept(L, way == Crossing::up ? Kept::lent : Kept::borrowed);
    if (way == Crossing::up) clear_table(L, list);
    for (std::size_t i = 0; i < (way == Crossing::up ? parcel.shared_tables : parcel.tables.size());
         ++i, lua_settop(L, list)) {
      inspector.push(present.origins().object(parcel.tables[i]).raw());
      way == Crossing::up ? lua_rawseti(L, list, static_cast<lua_Integer>(i) + 1) : void(lua_rawget(L, list));
      const lua_Integer place = way == Crossing::up ? static_cast<lua_Integer>(i) + 1 : lua_tointeger(L, -1);
      if (place != 0) delivery.loans.emplace_back(parcel.tables[i], place);
    }
    clear_table(L, push_kept(L, Kept::cargo));
  });
  return delivery;
}

void require_file(GameState& state, const std::string& file) {
  const auto push_call = [&](lua_State* L) {
    lua_pushcfunction(L, [](lua_State* inner) {
      push_module(inner, text_at(inner, 1));
      return 0;
    });
    push_text(L, file);
  };
  protect(state.L(), push_call, 0, 2);
  state.runtime->call(1, 0);
}

void receive(GameState& to, const Delivery& delivery, Crossing way) {
  const Parcel& parcel = delivery.parcel;
  for (const std::string& file : parcel.files) require_file(to, file);
  const CollectorPause pause(to.L());
  const HeapHeadroom headroom(to.runtime->vm.heap());
  Graph captured;
  StateCapture receiver = to.capture(captured, GameState::Reach::modules_and_cargo);
  Baseline present(std::move(captured), std::move(receiver.origins), std::move(receiver.roots),
                   receiver.module_spans, to.code_index, true);
  Restorer restorer(to.L(), parcel.graph, to, &present);
  Inspector inspector(to.L());
  restorer.pin_baseline();
  protect(to.L(), [&](lua_State* L) {
    const int cargo = push_kept(L, Kept::cargo);
    const int loans = push_kept(L, way == Crossing::down ? Kept::lent : Kept::borrowed);
    restorer.begin();
    if (way == Crossing::down) {
      push_kept(L, Kept::shared);
      restorer.load_into(parcel.shared.node(), true);
      for (const auto& [table, place] : delivery.loans)
        lua_rawgeti(L, loans, place) == LUA_TTABLE ? restorer.load_into(table, true) : lua_pop(L, 1);
    } else {
      // What the new state's boot put in `game.shared` stays, as defaults.
      restorer.pair(parcel.shared, present.root(shared_root));
      restorer.read_notes({});
    }
    for (const Parcel::Namesake& namesake : parcel.namesakes) {
      const NodeId own = restorer.names().find_value(parcel.graph, namesake.name).node;
      if (own == no_node || !present.graph().is_table(own)) continue;
      inspector.push(present.origins().object(own).raw());
      restorer.load_into(namesake.node, namesake.overwrites);
    }
    restorer.push(parcel.shared);
    restorer.push(parcel.data);
    lua_setfield(L, cargo, "arrival");
    for (const auto& [table, place] : delivery.loans) {
      if (way == Crossing::down) break;
      restorer.push(Datum::of_node(table));
      lua_pushinteger(L, place);
      lua_rawset(L, loans);
    }
    restorer.finish();
    if (way == Crossing::down) clear_table(L, loans);
  });
}

}  // namespace

void cross(GameState& from, GameState& to, Crossing way) { receive(to, send(from, way), way); }

}  // namespace moonstate::detail
