#include "apply/apply.hpp"

#include "base/fail.hpp"
#include "graph/path.hpp"
#include "vm/vm.hpp"

#include "vm/heap.hpp"
#include "vm/layout/reshape.hpp"

namespace moonstate::detail {

Applier::Applier(lua_State* L, const Inspector& inspector, const Graph& document, const Plan& plan,
                 const StateTraits& traits, const Origins& existing)
    : L_(L),
      inspector_(inspector),
      document_(document),
      plan_(plan),
      traits_(traits),
      existing_(existing),
      tables_(L, inspector, document),
      is_made_(plan.end - std::min(plan.first, plan.end)) {}

void Applier::run() {
  luaL_checkstack(L_, 64, nullptr);
  // Filling one table may take the last reference to an object that another is still to get.
  lua_createtable(L_, static_cast<int>(plan_.existing.size()), 0);
  lua_Integer count = 0;
  for (const NodeId id : plan_.existing) {
    push_existing(id);
    lua_rawseti(L_, -2, ++count);
  }
  lua_createtable(L_, static_cast<int>(std::min<std::size_t>(is_made_.size(), INT32_MAX)), 0);
  made_ = lua_gettop(L_);
  lua_newtable(L_);
  const int top = new_locals_ = lua_gettop(L_);
  for (const NodeId id : plan_.starts) {
    push(Datum::of_node(id));
    lua_settop(L_, top);
  }
  // The newest first: an object is filled while it is still in the cache.
  for (; !unfilled_.empty(); lua_settop(L_, top)) {
    const NodeId id = unfilled_.back();
    unfilled_.pop_back();
    const auto first_child = std::ssize(unfilled_);
    fill(id);
    std::reverse(unfilled_.begin() + first_child, unfilled_.end());
  }
  for (const auto& [table, field] : plan_.added_fields) {
    for (const Datum part : {table, field.key, field.value}) push(part);
    lua_rawset(L_, -3);
    lua_settop(L_, top);
  }
  reshape_tables();
  set_metatables();
  if (traits_.has_stamps) stamp_objects();
}

void Applier::push_scalar(const Graph& graph, Datum value) {
  switch (value.kind()) {
    case Kind::integer: return lua_pushinteger(L_, value.integer());
    case Kind::number: return lua_pushnumber(L_, value.number());
    case Kind::string: return push_text(L_, graph.text(value));
    case Kind::boolean: return lua_pushboolean(L_, value.boolean() ? 1 : 0);
    default: return lua_pushnil(L_);
  }
}

void Applier::push_boots(const Graph& baseline, Datum value) {
  if (!value.is_node()) return push_scalar(baseline, value);
  const Datum name = baseline.get(value, Tag::name);
  if (name.is_nil()) return push_existing(value.node());
  inspector_.push(traits_.find_permanent(baseline.text(name))->value);
}

void Applier::push(Datum value) {
  if (!value.is_node()) return push_scalar(document_, value);
  const NodeId place = value.node() - plan_.first;
  if (is_made_[place]) {
    lua_rawgeti(L_, made_, lua_Integer{place} + 1);
    return;
  }
  make(value.node());
  is_made_[place] = true;
  lua_pushvalue(L_, -1);
  lua_rawseti(L_, made_, lua_Integer{place} + 1);
}

void Applier::push_list(std::span<const Datum> values) {
  lua_createtable(L_, static_cast<int>(values.size()), 0);
  lua_Integer count = 0;
  for (const Datum value : values) {
    push(value);
    lua_rawseti(L_, -2, ++count);
  }
}

/// Pushes a node's object, without its contents. That of a cell is a closure that has it.
void Applier::make(NodeId id) {
  using enum Plan::Action;
  const Plan::Action action = plan_.actions[id];
  const auto keys = document_.keys(id);
  const NodeId partner = action == make_table ? no_node : plan_.partners[id];
  if (partner != no_node) push_existing(partner);
  switch (action) {
    case none:
    case use:
    case use_cell: return;
    case use_permanent:
      return inspector_.push(
          traits_.find_permanent(document_.text(document_.get(Datum::of_node(id), Tag::name)))->value);
    case use_main_thread: lua_rawgeti(L_, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD); return;
    case fill_cell:
      if (partner == no_node) push_closure(L_, nullptr);
      [[fallthrough]];
    case change_table:
    case overwrite_table: return unfilled_.push_back(id);
    case merge_table: break;
    case make_table: {
      const std::size_t tags = !keys.empty() && keys[0] == Tag::meta ? 1 : 0;
      lua_createtable(L_, array_size_for(id), static_cast<int>(keys.size() - tags));
      break;
    }
    case make_closure: push_closure(L_, plan_.closures[plan_.details[id]].code->facts.prototype); break;
    case make_native: {
      const Native& native = traits_.natives[plan_.details[id]];
      lua_settop(L_, lua_gettop(L_) + native.upvalues);
      lua_pushcclosure(L_, native.function, native.upvalues);
      break;
    }
    case make_coroutine: lua_newthread(L_); break;
    case load_object:
      traits_.load_object(L_, document_, Datum::of_node(id), partner == no_node ? 0 : lua_gettop(L_));
      if (partner != no_node) lua_remove(L_, -2);
      break;
  }
  if (action != load_object || !document_.items(id).empty()) unfilled_.push_back(id);
  // What has a name has the age that boot gave it.
  if (traits_.has_stamps && (keys.empty() || keys[0] != Tag::boot))
    born_.emplace_back(document_.birth(id), id);
}

int Applier::array_size_for(NodeId id) const {
  const std::size_t items = document_.items(id).size();
  if (const TableLayout* layout = document_.layout(id))
    return static_cast<int>(std::max<std::size_t>(items, layout->array_size));
  const auto is_other = [](Datum key) { return !key.is(Kind::integer) && !key.is(Kind::tag); };
  const bool has_other_keys = items != 0 && std::ranges::any_of(document_.keys(id), is_other);
  return static_cast<int>(
      TableLayout::usual(items, has_other_keys, has_other_keys && document_.has_holes(id)).array_size);
}

void Applier::reshape_tables() {
  for (const NodeId id : inspector_.knows_layout() ? std::span(misshapen_) : std::span<NodeId>()) {
    push(Datum::of_node(id));
    reshape_table(L_, document_.layout(id));
    lua_pop(L_, 1);
  }
}

void Applier::fill(NodeId id) {
  const Plan::Action action = plan_.actions[id];
  if (action == Plan::Action::make_coroutine || action == Plan::Action::fill_cell ||
      action == Plan::Action::make_closure || action == Plan::Action::make_native)
    return fill_code(id);
  lua_rawgeti(L_, made_, lua_Integer{id - plan_.first} + 1);
  if (action == Plan::Action::load_object) return fill_user_values(id);
  if (action != Plan::Action::make_table) remove_entries(id);
  const bool keeps_items = action == Plan::Action::change_table && !document_.has(id, Tag::length);
  if (document_.layout(id) != nullptr || (action != Plan::Action::make_table && !keeps_items))
    misshapen_.push_back(id);
  const auto keys = document_.keys(id);
  if (!keys.empty() && keys[0].is(Kind::tag) && document_.has(id, Tag::meta)) {
    with_metatables_.push_back(id);
    push(document_.get(Datum::of_node(id), Tag::meta));
    lua_pop(L_, 1);
  }
  tables_.fill(id, action == Plan::Action::make_table, [this](Datum value) { push(value); });
}

void Applier::fill_user_values(NodeId id) {
  int number = 0;
  for (const Datum value : document_.items(id)) {
    push(value);
    if (lua_type(L_, -2) != LUA_TUSERDATA || lua_setiuservalue(L_, -2, ++number) == 0)
      fail(Code::host_mismatch, "{}: its load hook made an object with too few user values",
           path_to(document_, id));
  }
}

void Applier::remove_entries(NodeId id) {
  const int table = lua_gettop(L_);
  const auto remove_key_on_top = [&] {
    lua_pushnil(L_);
    lua_rawset(L_, table);
  };
  const auto remove_metatable = [&] {
    lua_pushnil(L_);
    lua_setmetatable(L_, table);
  };
  if (plan_.actions[id] == Plan::Action::overwrite_table) {
    // Transient fields never left, so they stay.
    const bool has_transients = traits_.has_transient_fields && push_transient_keys(L_, table);
    for_each_entry(L_, table, [&] {
      if (has_transients && is_transient_key(L_, table + 1, -2)) return;
      lua_pushvalue(L_, -2);
      remove_key_on_top();
    });
    lua_settop(L_, table);
    remove_metatable();
  }
  const auto found = plan_.removals.find(id);
  if (found == plan_.removals.end()) return;
  const Plan::Removals& removals = found->second;
  if (removals.unnamed_entries) {
    const bool has_binders_entries = traits_.binder_tables.contains(inspector_.at(table).bits);
    for_each_entry(L_, table, [&] {
      if (lua_type(L_, -2) == LUA_TSTRING || (has_binders_entries && lua_islightuserdata(L_, -2))) return;
      lua_pushvalue(L_, -2);
      remove_key_on_top();
    });
  }
  for (std::size_t item = removals.items; item > 0; --item) {
    lua_pushinteger(L_, static_cast<lua_Integer>(item));
    remove_key_on_top();
  }
  for (const Datum key : removals.keys) {
    push(key);
    remove_key_on_top();
  }
  for (const NodeId key : removals.object_keys) {
    push_existing(key);
    remove_key_on_top();
  }
  for (const Permanent* key : removals.permanent_keys) {
    inspector_.push(key->value);
    remove_key_on_top();
  }
  if (removals.metatable) remove_metatable();
}

/// Last, since Lua looks for `__gc` when a metatable is set.
void Applier::set_metatables() {
  for (const NodeId id : with_metatables_) {
    const Datum metatable = document_.get(Datum::of_node(id), Tag::meta);
    push(Datum::of_node(id));
    push(metatable.is_node() ? metatable : Datum());
    lua_setmetatable(L_, -2);
    lua_pop(L_, 1);
  }
}

void Applier::stamp_objects() {
  Stamps& stamps = Vm::of(L_).stamps();
  stamps.catch_up(L_);
  // Rank 0 wraps to the end: what a hand edit added is the youngest.
  std::ranges::stable_sort(born_, {}, [](const auto& entry) { return entry.first.rank - 1; });
  std::uint64_t in_era = 0;
  for (const auto& [birth, id] : born_) {
    push(Datum::of_node(id));
    const void* block = inspector_.block(inspector_.at(-1));
    lua_pop(L_, 1);
    if (block == nullptr) continue;
    const NodeId partner = plan_.partners[id];
    const std::uint64_t era = std::min<std::uint64_t>(birth.era, existing_.objects.size());
    std::uint64_t stamp = stamps.last() + 1;
    if (era != 0 && birth.rank != 0) {
      stamp = in_era = std::max(in_era, era << Stamp::era_shift) + 2;
    } else if (partner != no_node) {
      continue;
    } else {
      stamps.skip_to(stamp);
    }
    stamps.set(block, stamp);
    if (partner != no_node) restamped.emplace_back(partner, stamp);
  }
}

}  // namespace moonstate::detail
