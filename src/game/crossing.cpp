#include "game/crossing.hpp"

#include "common/fail.hpp"
#include "persist/restore.hpp"

namespace moonstate::detail {
namespace {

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

/// Whether boot made a class in that global. Any other may be an alias, which the receiver lacks.
bool is_home(const Baseline& boot, const Origins& origins, std::string_view label, Datum value) {
  const NodeId then = boot.find(origins.stamp(value.node()));
  if (then == no_node || boot.edge(then).parent != boot.root(globals_root)) return false;
  const Datum key = boot.graph().slot_key(boot.edge(then).parent, boot.edge(then).slot);
  return key.is(Kind::string) && label.substr(class_root_prefix.size()) == boot.graph().text(key);
}

/// The files of the roots of its names, and those that made what it needs.
void add_files(const Baseline& present, const Spans& modules, Datum records, Parcel& parcel) {
  const Graph& graph = present.graph();
  for (const std::string& root : parcel.roots) {
    const Datum file = graph.get(graph.get(records, root), "file");
    parcel.files.emplace(file.is(Kind::string) ? graph.text(file) : file_of_function(root));
  }
  std::set<std::uint64_t> makers;
  for (const NodeId id : parcel.needed) makers.insert(maker_of(modules, present.origins().stamp(id)));
  for (const Datum record : graph.values(records.node())) {
    const Datum first = graph.get(record, "first");
    const Datum file = graph.get(record, "file");
    if (first.is_node() && file.is(Kind::string) && makers.contains(present.origins().stamp(first.node())))
      parcel.files.emplace(graph.text(file));
  }
  std::erase_if(parcel.files, [](const std::string& file) { return !file.ends_with(".lua"); });
}

/// Upward, it lends the tables of `game.shared`; otherwise it finds those that were borrowed.
void list_loans(lua_State* L, const Origins& origins, Delivery& delivery) {
  const bool lends = delivery.way == Crossing::up || delivery.way == Crossing::up_again;
  const int lent = push_kept(L, Kept::lent);
  if (delivery.way == Crossing::up) clear_table(L, lent);
  lends ? lua_newtable(L) : void(push_kept(L, Kept::borrowed));
  const int places = lent + 1;
  lua_Integer count = 0;
  while (lends && lua_rawgeti(L, lent, count + 1) != LUA_TNIL) {
    lua_pushinteger(L, ++count);
    lua_rawset(L, places);
  }
  Inspector inspector(L);
  const Parcel& parcel = delivery.parcel;
  for (std::size_t i = 0; i < parcel.tables.size(); ++i, lua_settop(L, places)) {
    inspector.push(origins.object(parcel.tables[i]).raw());
    lua_pushvalue(L, -1);
    lua_rawget(L, places);
    lua_Integer place = lua_tointeger(L, -1);
    lua_pop(L, 1);
    if (place == 0 && lends && i < parcel.shared_tables) lua_rawseti(L, lent, place = ++count);
    if (place != 0) delivery.loans.emplace_back(parcel.tables[i], place);
  }
}

/// Has the tables that are here already stand for those of the parcel.
void find_counterparts(lua_State* L, const Delivery& delivery, Restorer& restorer) {
  const bool returns = delivery.way == Crossing::down;
  push_kept(L, Kept::shared);
  restorer.load_into(delivery.parcel.shared.node(), returns);
  returns ? void(push_kept(L, Kept::lent)) : lua_newtable(L);
  const int by_place = lua_gettop(L);
  if (!returns) {
    for_each_entry(L, push_kept(L, Kept::borrowed), [&] {
      lua_pushvalue(L, -2);
      lua_rawseti(L, by_place, lua_tointeger(L, -2));
    });
  }
  for (const auto& [table, place] : delivery.loans)
    lua_rawgeti(L, by_place, place) == LUA_TTABLE ? restorer.load_into(table, returns) : lua_pop(L, 1);
  lua_settop(L, by_place - 1);
}

}  // namespace

Delivery send(GameState& from, Crossing way) {
  const CollectorPause pause(from.L());
  Graph captured;
  StateCapture sender = from.capture(captured, GameState::Reach::modules_and_cargo);
  const Datum shared = sender.roots[shared_root].value;
  const Datum records = sender.roots[modules_root].value;
  const auto private_files = private_files_of(captured, sender.roots);
  for (const char* root : {shared_root, lent_root, borrowed_root, "(walks)"}) sender.roots.erase(root);
  std::erase_if(sender.roots, [&](const auto& root) {
    return root.second.kind == Root::Kind::global_class &&
           !is_home(*from.baseline, sender.origins, root.first, root.second.value);
  });
  const Baseline present(std::move(captured), std::move(sender.origins), std::move(sender.roots),
                         sender.module_spans, from.code_index, true);
  Delivery delivery{way, pack(present, *from.baseline, shared, sender.cargo, private_files), {}};
  add_files(present, sender.module_spans, records, delivery.parcel);
  protect(from.L(), [&](lua_State* L) {
    list_loans(L, present.origins(), delivery);
    const int cargo = push_kept(L, Kept::cargo);
    lua_pushnil(L);
    lua_rawseti(L, cargo, 1);
  });
  return delivery;
}

void receive(GameState& to, const Delivery& delivery) {
  const Parcel& parcel = delivery.parcel;
  const Crossing way = delivery.way;
  for (const std::string& file : parcel.files) to.runtime->require_file(file);
  const CollectorPause pause(to.L());
  const HeapHeadroom headroom(to.runtime->vm.heap());
  Graph captured;
  StateCapture receiver = to.capture(captured, GameState::Reach::modules_and_cargo);
  Baseline present(std::move(captured), std::move(receiver.origins), std::move(receiver.roots),
                   receiver.module_spans, to.code_index, true);
  Restorer restorer(to.L(), parcel.graph, to, &present);
  Inspector inspector(to.L());
  restorer.pin_baseline();
  address(parcel, *to.baseline, restorer.names());
  protect(to.L(), [&](lua_State* L) {
    const int cargo = push_kept(L, Kept::cargo);
    const int loans = push_kept(L, way == Crossing::down ? Kept::lent : Kept::borrowed);
    restorer.begin();
    if (way == Crossing::down || way == Crossing::up_again) {
      find_counterparts(L, delivery, restorer);
    } else {
      // What the new state's boot put in `game.shared` stays, as defaults.
      restorer.pair(parcel.shared, present.root(shared_root));
      restorer.read_notes({});
    }
    for (const Parcel::Namesake& namesake : parcel.namesakes) {
      const NodeId own = restorer.names().find_value(parcel.graph, namesake.name).node;
      if (own == no_node || !present.graph().is_table(own)) continue;
      const Datum id = parcel.graph.get(Datum::of_node(namesake.node), "id");
      const Datum own_id = present.graph().get(Datum::of_node(own), "id");
      if (id.is(Kind::string) && own_id.is(Kind::string) &&
          !same_scalar(parcel.graph, id, present.graph(), own_id))
        continue;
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

}  // namespace moonstate::detail
