#include "apply/apply.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/rank_sort.hpp"
#include "document/keys.hpp"
#include "document/sections.hpp"
#include "graph/path.hpp"
#include "vm/heap.hpp"
#include "vm/layout/reshape.hpp"
#include "vm/vm.hpp"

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

void Applier::hold_partners() {
  luaL_checkstack(L_, 64, nullptr);

  lua_createtable(L_, static_cast<int>(plan_.existing.size()), 0);
  lua_Integer count = 0;
  for (const NodeId id : plan_.existing) {
    push_existing(id);
    lua_rawseti(L_, -2, ++count);
  }
}

void Applier::run() {
  lua_createtable(L_, static_cast<int>(std::min<std::size_t>(is_made_.size(), INT32_MAX)), 0);
  made_ = lua_gettop(L_);
  const int top = made_;
  for (const NodeId id : plan_.starts) {
    if (plan_.actions[id] == Plan::Action::use) continue;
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
  reshape_tables();
  set_metatables();
}

void push_scalar(lua_State* L, const Graph& graph, Datum value) {
  switch (value.kind()) {
    case Kind::integer: return lua_pushinteger(L, value.integer());
    case Kind::number: return lua_pushnumber(L, value.number());
    case Kind::string: return push_text(L, graph.text(value));
    case Kind::boolean: return lua_pushboolean(L, value.boolean() ? 1 : 0);
    default: return lua_pushnil(L);
  }
}

const HostTable& Applier::host_table(NodeId id) const {
  return *traits_.find_host_table(document_.text(document_.get(Datum::of_node(id), Tag::host)));
}

void Applier::push(Datum value) {
  if (!value.is_node()) return push_scalar(L_, document_, value);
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
    case use_host_table:
    case change_host_table:
      inspector_.push(host_table(id).table);
      if (action == change_host_table) unfilled_.push_back(id);
      return;
    case use_main_thread: lua_rawgeti(L_, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD); return;
    case fill_cell:
      if (partner == no_node) push_closure(L_, nullptr);
      [[fallthrough]];
    case fill_asset:
    case fill_table:
    case overwrite_table: return unfilled_.push_back(id);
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
  if (traits_.has_stamps) by_age_.push_back(id);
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
  if (action == Plan::Action::load_object || action == Plan::Action::fill_asset) return fill_user_values(id);
  if (action == Plan::Action::change_host_table) return change_host_entries(id);
  if (action == Plan::Action::overwrite_table) empty_table();
  if (document_.layout(id) != nullptr || action != Plan::Action::make_table) misshapen_.push_back(id);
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
  // An asset may have had more.
  while (plan_.actions[id] == Plan::Action::fill_asset &&
         (lua_pushnil(L_), lua_setiuservalue(L_, -2, ++number)) != 0)
    continue;
}

void Applier::empty_table() {
  const int table = lua_gettop(L_);
  const bool has_transients = plan_.keeps_transient_fields && push_transient_keys(L_, table);
  const bool has_binders_entries = traits_.binder_tables.contains(inspector_.at(table).bits);
  for_each_entry(L_, table, [&] {
    if ((has_transients && is_transient_key(L_, table + 1, -2)) ||
        (has_binders_entries && lua_islightuserdata(L_, -2)))
      return;
    lua_pushvalue(L_, -2);
    lua_pushnil(L_);
    lua_rawset(L_, table);
  });
  lua_settop(L_, table);
  lua_pushnil(L_);
  lua_setmetatable(L_, table);
}

void Applier::change_host_entries(NodeId id) {
  const HostTable& host = host_table(id);
  const int table = lua_gettop(L_);
  empty_table();
  inspector_.push(host.pristine);
  for_each_entry(L_, table + 1, [&] {
    if (lua_islightuserdata(L_, -2)) return;
    lua_pushvalue(L_, -2);
    lua_insert(L_, -2);
    lua_rawset(L_, table);
  });
  inspector_.push(host.metatable);
  lua_setmetatable(L_, table);
  for (std::size_t slot = 0; slot < document_.slots(id).size(); ++slot, lua_settop(L_, table)) {
    const Datum name = document_.slot_key(id, slot);
    const Datum value = document_.slots(id)[slot];
    if (name.is(Kind::tag) && name != Tag::meta) continue;
    push(name);
    push(document_.text_or_empty(document_.get(value, Tag::name)) == removed_entry ? Datum() : value);
    if (name == Tag::meta) {
      lua_setmetatable(L_, table);
    } else {
      lua_rawset(L_, table);
    }
  }
}

/// Last, since Lua looks for `__gc` when a metatable is set.
void Applier::set_metatables() {
  for (const NodeId id : with_metatables_) {
    const Datum metatable = document_.get(Datum::of_node(id), Tag::meta);
    push(Datum::of_node(id));
    push(metatable);
    if (!lua_istable(L_, -1)) fail_invalid("a metatable is no table");
    lua_setmetatable(L_, -2);
    lua_pop(L_, 1);
  }
}

const void* Applier::block_of(NodeId id) {
  const Plan::Action action = plan_.actions[id];
  if (action == Plan::Action::use) return inspector_.block(existing_.object(plan_.partners[id]).raw());
  const bool is_cell = action == Plan::Action::fill_cell || action == Plan::Action::use_cell;
  const int number = is_cell ? push_cell(id) : 0;
  if (!is_cell) push(Datum::of_node(id));
  const Raw object = inspector_.at(-1);
  lua_pop(L_, 1);
  return is_cell ? inspector_.cell_of(object, number) : inspector_.block(object);
}

void Applier::sort_by_birth() {
  // Rank 0 wraps to the end: what a hand edit added is the youngest.
  sort_by_rank(by_age_, document_.size(), [&](NodeId id) { return document_.birth(id).rank - 1; });
}

void Applier::stamp_in_turn(NodeMap<std::uint64_t>* given) {
  Stamps& stamps = Vm::of(L_).stamps();
  stamps.catch_up(L_);
  for (const NodeId id : by_age_) {
    const void* block = block_of(id);
    if (block == nullptr) continue;
    stamps.skip_to(stamps.last() + 1);
    stamps.set(block, stamps.last());
    if (given != nullptr) given->set(id, stamps.of(block));
  }
  by_age_.clear();
}

void Applier::stamp_new_objects() {
  sort_by_birth();
  stamp_in_turn(nullptr);
}

void Applier::stamp_all(const NodeMap<std::uint32_t>& ranks, const NodeMap<std::uint32_t>& former_ranks,
                        NodeMap<std::uint64_t>& given) {
  const auto list_objects = [&](auto counts) {
    using enum Plan::Action;
    by_age_.clear();
    for (NodeId id = plan_.first; id < plan_.end; ++id) {
      const Plan::Action action = plan_.actions[id];
      const bool has_object = action == use || (action != none && action != use_permanent &&
                                                action != use_main_thread && is_made_[id - plan_.first]);
      if (has_object && counts(id)) by_age_.push_back(id);
    }
  };
  list_objects([&](NodeId id) { return ranks[id] == 0 && former_ranks[id] != 0; });
  sort_by_rank(by_age_, document_.size(), [&](NodeId id) { return former_ranks[id]; });
  stamp_in_turn(&given);
  list_objects([&](NodeId id) { return ranks[id] == 0 && former_ranks[id] == 0; });
  sort_by_birth();
  stamp_in_turn(&given);

  Stamps& stamps = Vm::of(L_).stamps();
  list_objects([&](NodeId id) { return ranks[id] != 0; });
  for (const NodeId id : by_age_) {
    const void* block = block_of(id);
    if (block == nullptr) continue;
    stamps.set(block, Stamp::of_rank(ranks[id]));
    given.set(id, stamps.of(block));
  }
}

}  // namespace moonstate::detail
