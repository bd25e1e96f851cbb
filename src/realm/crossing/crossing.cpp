#include "realm/crossing/crossing.hpp"

#include "vm/layout/table_template.hpp"

#include "apply/apply.hpp"
#include "base/fail.hpp"
#include "plan/policies.hpp"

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
void add_files(const Baseline& present, Datum records, Transfer& transfer) {
  const Graph& graph = present.graph();
  for (const std::string& root : transfer.roots) {
    const Datum file = graph.get(graph.get(records, root), "file");
    transfer.files.emplace(file.is(Kind::string) ? graph.text(file) : file_of_function(root));
  }
  std::set<std::uint64_t> makers;
  for (const NodeId id : transfer.needed)
    makers.insert(present.module_spans().maker_of(present.origins().stamp(id)));
  for (const Datum record : graph.values(records.node())) {
    const Datum first = graph.get(record, "first");
    const Datum file = graph.get(record, "file");
    if (first.is_node() && file.is(Kind::string) && makers.contains(present.origins().stamp(first.node())))
      transfer.files.emplace(graph.text(file));
  }
  std::set<std::string_view> modules;
  for (const Datum record : graph.values(records.node())) {
    if (const Datum file = graph.get(record, "file"); file.is(Kind::string)) modules.insert(graph.text(file));
  }
  std::erase_if(transfer.files, [&](const std::string& file) {
    return !file.ends_with(".lua") ||
           (present.origins().repeated_files.contains(file) && !modules.contains(file));
  });
}

/// Upward, it lends the tables of `game.shared`; otherwise it finds those that were borrowed.
void list_loans(lua_State* L, const Origins& origins, Delivery& delivery) {
  const bool lends = delivery.way == Crossing::up || delivery.way == Crossing::up_again;
  const int lent = push_registry(L, Registry::lent);
  if (delivery.way == Crossing::up) clear_table(L, lent);
  if (lends) {
    lua_newtable(L);
  } else {
    push_registry(L, Registry::borrowed);
  }
  const int places = lent + 1;
  lua_Integer count = 0;
  while (lends && lua_rawgeti(L, lent, count + 1) != LUA_TNIL) {
    lua_pushinteger(L, ++count);
    lua_rawset(L, places);
  }
  Inspector inspector(L);
  const Transfer& transfer = delivery.transfer;
  for (std::size_t i = 0; i < transfer.tables.size(); ++i, lua_settop(L, places)) {
    inspector.push(origins.object(transfer.tables[i]).raw());
    lua_pushvalue(L, -1);
    lua_rawget(L, places);
    lua_Integer place = lua_tointeger(L, -1);
    lua_pop(L, 1);
    if (place == 0 && lends && i < transfer.shared_tables) lua_rawseti(L, lent, place = ++count);
    if (place != 0) delivery.loans.emplace_back(transfer.tables[i], place);
  }
}

/// Pushes the tables that are here already, by their places among those lent.
void push_tables_by_place(lua_State* L, Crossing way) {
  if (way == Crossing::down) {
    push_registry(L, Registry::lent);
    return;
  }
  lua_newtable(L);
  for_each_entry(L, push_registry(L, Registry::borrowed), [&] {
    lua_pushvalue(L, -2);
    lua_rawseti(L, 1, lua_tointeger(L, -2));
  });
  lua_settop(L, 1);
}

Policy policy_for(const Delivery& delivery, const Baseline& present, const Baseline& boot, Datum by_place) {
  if (delivery.way == Crossing::up || delivery.way == Crossing::sideways)
    return policy_for_entering(delivery.transfer, present, boot);
  const Graph& graph = present.graph();
  Counterparts tables;
  for (const auto& [table, place] : delivery.loans) {
    const auto slot = graph.find_slot(by_place.node(), graph, Datum::of_integer(place));
    const Datum own = slot ? graph.slots(by_place.node())[*slot] : Datum();
    if (own.is_node() && graph.is_table(own.node())) tables.emplace_back(table, own.node());
  }
  return (delivery.way == Crossing::down ? policy_for_returning : policy_for_defaults)(delivery.transfer,
                                                                                       present, boot, tables);
}

/// Pops a state's top value when it goes.
struct TopValue {
  explicit TopValue(lua_State* its_state) : L(its_state), index(lua_gettop(its_state)) {}
  TopValue(const TopValue&) = delete;
  TopValue& operator=(const TopValue&) = delete;
  ~TopValue() { lua_remove(L, index); }

  lua_State* L;
  int index;
};

}  // namespace

Delivery send(Realm& from, Crossing way) {
  const TopValue value(from.L());
  const CollectorPause pause(from.L());
  Graph captured;
  StateCapture sender = from.capture(captured, Reach::modules, true);
  const Datum shared = sender.roots[shared_root].value;
  const Datum records = sender.roots[modules_root].value;
  const Datum data = sender.extra;
  const Datum stand_ins = sender.stand_ins;
  const auto private_files = private_files_of(captured, sender.roots);
  sender.roots.erase(shared_root);
  std::erase_if(sender.roots, [&](const auto& root) {
    return root.second.kind == Root::Kind::global_class &&
           !is_home(*from.baseline, sender.origins, root.first, root.second.value);
  });
  const Baseline present(std::move(captured), std::move(sender), from.catalog, true);
  Delivery delivery{way, name_transfer(present, *from.baseline, shared, data, stand_ins, private_files), {}};
  delivery.code = SavedCode::of(present.origins());
  add_files(present, records, delivery.transfer);
  protect(from.L(), [&](lua_State* L) { list_loans(L, present.origins(), delivery); });
  return delivery;
}

void receive(Realm& to, const Delivery& delivery) {
  const Transfer& transfer = delivery.transfer;
  for (const std::string& file : transfer.files) to.runtime->require_file(file);
  delivery.code.give_to(to);
  const CollectorPause pause(to.L());
  const HeapHeadroom headroom(to.runtime->vm.heap());
  protect(
      to.L(), [&](lua_State* L) { push_tables_by_place(L, delivery.way); }, 0, 1);
  const TopValue by_place(to.L());
  Graph captured;
  StateCapture receiver = to.capture(captured, Reach::modules, true);
  const Datum tables = receiver.extra;
  Baseline present(std::move(captured), std::move(receiver), to.catalog, true);
  Policy policy = policy_for(delivery, present, *to.baseline, tables);
  // Each table that is lent has a copy, also where only a record that the receiver keeps as it is led to it.
  for (const auto& loan : delivery.loans) {
    if (delivery.way != Crossing::down) policy.values.push_back(Datum::of_node(loan.first));
  }
  const Plan plan = resolve(transfer.graph, to, &present, policy);
  expect_no_refusals(plan);
  const auto settle_loans = [&](lua_State* L, Applier& applier) {
    const int loans = push_registry(L, delivery.way == Crossing::down ? Registry::lent : Registry::borrowed);
    if (delivery.way == Crossing::up) reserve_fields(L, loans, delivery.loans.size());
    if (delivery.way == Crossing::down) clear_table(L, loans);
    for (const auto& [table, place] : delivery.loans) {
      if (delivery.way == Crossing::down) break;
      applier.push(Datum::of_node(table));
      lua_pushinteger(L, place);
      lua_rawset(L, loans);
    }
    if (!transfer.stand_ins.is_nil()) {
      const int papers = push_registry(L, Registry::stand_ins);
      applier.push(transfer.stand_ins);
      copy_entries(L, papers + 1, papers);
    }
    applier.push(transfer.data);
  };
  to.apply(transfer.graph, plan, present, settle_loans, 1);
}

}  // namespace moonstate::detail
