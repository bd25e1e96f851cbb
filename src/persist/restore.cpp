#include "persist/restore.hpp"

#include <algorithm>
#include <cmath>

#include "snapshot/expect.hpp"
#include "snapshot/path.hpp"
#include "vm/heap.hpp"

namespace moonstate::detail {

void Dialect::load_object(lua_State* /*L*/, const Graph& graph, Datum node, int /*reusable*/) const {
  fail("the save holds an object of the host type {}, which is unknown here",
       spell(graph, graph.get(node, Tag::type)));
}

Restorer::Restorer(lua_State* L, const Graph& document, const Dialect& dialect, Baseline* baseline)
    : L_(L),
      document_(document),
      dialect_(dialect),
      baseline_(baseline),
      inspector_(L),
      pins_(L),
      modes_(document.size()),
      mould_places_(document.shape_count()) {
  if (baseline == nullptr) return;
  names_.emplace(*baseline);
  pairing_.emplace(document, *baseline);
  partners_.resize(document.size(), no_node);
  is_taken_.resize(baseline->graph().size());
}

void Restorer::begin() {
  if (dialect_.code != nullptr && inspector_.is_direct()) dialect_.code->update(L_);
  lua_createtable(L_, static_cast<int>(std::min<NodeId>(document_.size(), INT32_MAX)), 0);
  made_ = lua_gettop(L_);
  lua_newtable(L_);
  new_cells_ = lua_gettop(L_);
  luaL_checkstack(L_, 64, nullptr);
  dialect_.push_permanents(L_);
  permanents_ = lua_gettop(L_);
}

void Restorer::push(Datum value) {
  switch (value.kind()) {
    case Kind::integer: return lua_pushinteger(L_, value.integer());
    case Kind::number: return lua_pushnumber(L_, value.number());
    case Kind::string: return push_text(L_, document_.text(value));
    case Kind::boolean: return lua_pushboolean(L_, value.boolean() ? 1 : 0);
    case Kind::node: break;
    default: return lua_pushnil(L_);
  }
  const NodeId id = value.node();
  if (modes_[id] == Mode::absent) return make(id);
  if (!cell_upvalues_.empty() && cell_upvalues_.contains(id))
    fail("the save is invalid: an upvalue stands where a value must");
  lua_rawgeti(L_, made_, lua_Integer{id} + 1);
}

/// Notes the object on top as a node's.
void Restorer::keep(NodeId id, Mode mode) {
  lua_pushvalue(L_, -1);
  lua_rawseti(L_, made_, lua_Integer{id} + 1);
  modes_[id] = mode;
  if (mode != Mode::done) queue_.push_back(id);
}

void Restorer::make(NodeId id) {
  const auto keys = document_.keys(id);
  if (!keys.empty() && keys[0].is(Kind::tag) && keys[0] != Tag::meta) {
    make_tagged(id);
    if (keys[0] == Tag::boot || keys[0] == Tag::name) return;
  } else if (baseline_ != nullptr && partners_[id] != no_node) {
    push_boot(partners_[id]);
    keep(id, Mode::whole);
  } else {
    const std::size_t tags = !keys.empty() && keys[0] == Tag::meta ? 1 : 0;
    lua_createtable(L_, static_cast<int>(document_.items(id).size()), static_cast<int>(keys.size() - tags));
    keep(id, Mode::fresh);
  }
  if (dialect_.has_stamps) born_.emplace_back(document_.birth(id), id);
}

void Restorer::make_tagged(NodeId id) {
  const Datum node = Datum::of_node(id);
  if (const Datum name = document_.get(node, Tag::name); !name.is_nil()) {
    const std::string_view text = expect_text(document_, name, "`$name`");
    if (!lua_istable(L_, permanents_) || raw_field(L_, permanents_, text) == LUA_TNIL)
      fail("the save refers to {}, which is not among the host's functions and permanents",
           spell(document_, name));
    keep(id, Mode::done);
  } else if (document_.has(id, Tag::type)) {
    const NodeId boot = find_boot(id, Raw::userdata, false);
    if (boot != no_node) push_boot(boot);
    if (document_.has(id, Tag::data)) {
      dialect_.load_object(L_, document_, node, boot == no_node ? 0 : lua_gettop(L_));
      if (boot != no_node) lua_remove(L_, -2);
    } else if (boot == no_node) {
      fail_for_name(id);
    }
    keep(id, Mode::done);
  } else if (document_.has(id, Tag::fn)) {
    make_closure(id);
  } else if (document_.has(id, Tag::native)) {
    make_native(id);
  } else if (const Datum status = document_.get(node, Tag::thread);
             !status.is_nil() && dialect_.code != nullptr) {
    const bool is_main = expect_text(document_, status, "`$thread`") == "main";
    is_main ? void(lua_rawgeti(L_, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD)) : void(lua_newthread(L_));
    keep(id, is_main ? Mode::done : Mode::fresh);
  } else if (document_.has(id, Tag::boot) && document_.is_table(id) && baseline_ != nullptr) {
    partners_[id] = find_boot(id, Raw::table, false);
    if (partners_[id] == no_node) fail_for_name(id);
    push_boot(partners_[id]);
    keep(id, Mode::changes);
  } else {
    fail("the save is invalid: {} cannot be a value at {}", tag_names.at(document_.keys(id)[0].bits()),
         path_to(document_, id));
  }
}

void Restorer::load_into(NodeId saved, bool overwrites) {
  if (modes_[saved] == Mode::absent) keep(saved, overwrites ? Mode::overwritten : Mode::done);
  lua_pop(L_, 1);
}

void Restorer::fill(NodeId id) {
  if (modes_[id] == Mode::cell) {
    lua_rawgeti(L_, made_, lua_Integer{id} + 1);
    push(document_.get(Datum::of_node(id), Tag::cell));
    lua_setupvalue(L_, -2, cell_upvalues_[id]);
    return;
  }
  switch (lua_rawgeti(L_, made_, lua_Integer{id} + 1)) {
    case LUA_TTABLE: return fill_table(id);
    case LUA_TTHREAD: return fill_thread(id);
    default: return fill_closure(id);
  }
}

void Restorer::fill_table(NodeId id) {
  const int table = lua_gettop(L_);
  if (modes_[id] == Mode::whole) clear_for_whole(id, table);
  if (modes_[id] == Mode::changes) clear_for_changes(id, table);
  if (modes_[id] == Mode::overwritten) {
    clear_table(L_, table);
    lua_pushnil(L_);
    lua_setmetatable(L_, table);
  }
  set_entries(id, table);
}

void Restorer::push_key(Datum key) {
  if (key.is_nil() || (key.is(Kind::number) && std::isnan(key.number())))
    fail("the save is invalid: a key is nil or NaN");
  push(key);
}

void Restorer::set_items(NodeId id, int table) {
  const auto items = document_.items(id);
  const bool is_presized = modes_[id] == Mode::fresh && inspector_.is_direct();
  for (std::size_t at = 0; at < items.size();) {
    std::size_t run = 0;
    for (; is_presized && run < numbers_.size() && at + run < items.size(); ++run) {
      const Datum item = items[at + run];
      if (!item.is(Kind::integer) && !item.is(Kind::number)) break;
      numbers_[run] = {item.bits(), item.is(Kind::integer) ? Raw::integer : Raw::number};
    }
    if (run != 0) {
      store_numbers(L_, table, at, std::span(numbers_).first(run));
      at += run;
    } else {
      push(items[at]);
      lua_rawseti(L_, table, static_cast<lua_Integer>(++at));
    }
  }
}

void Restorer::set_entries(NodeId id, int table) {
  set_items(id, table);
  auto keys = document_.keys(id);
  auto values = document_.values(id);
  for (; !keys.empty() && keys[0].is(Kind::tag); keys = keys.subspan(1), values = values.subspan(1)) {
    if (keys[0] != Tag::meta) continue;
    with_metatables_.push_back(id);
    push(values[0]);
    lua_pop(L_, 1);
  }
  if (keys.empty()) return;
  const bool is_new = modes_[id] == Mode::fresh;
  std::uint32_t& place = mould_places_[document_.shape(id)];
  if (is_new && place >= first_mould) {
    for (const Datum value : values) push(value);
    if (moulds_[place - first_mould].fill(L_, table)) return;
    lua_settop(L_, table);
  }
  for (std::size_t i = 0; i < keys.size(); ++i) {
    push_key(keys[i]);
    push(values[i]);
    lua_rawset(L_, table);
  }
  if (is_new && place < first_mould && ++place == first_mould) make_mould(keys, place);
}

/// From the table on top, once its shape has come several times.
void Restorer::make_mould(std::span<const Datum> keys, std::uint32_t& place) {
  constexpr std::size_t most_keys = 32;
  place = 0;
  if (!inspector_.is_direct() || keys.size() > most_keys) return;
  mould_keys_.clear();
  for (const Datum key : keys) {
    push(key);
    mould_keys_.push_back(inspector_.at(-1));
    lua_pop(L_, 1);
  }
  place = first_mould + static_cast<std::uint32_t>(moulds_.size());
  // The table keeps the keys alive.
  moulds_.emplace_back(L_, mould_keys_);
}

/// Last, since Lua looks for `__gc` when a metatable is set.
void Restorer::finish_metatables() {
  for (const NodeId id : with_metatables_) {
    const Datum metatable = document_.get(Datum::of_node(id), Tag::meta);
    if (const auto lost = lost_classes_.find(metatable.node());
        metatable.is_node() && lost != lost_classes_.end())
      fail("{} is gone, with its class", describe_function(document_.text(lost->second)));
    lua_rawgeti(L_, made_, lua_Integer{id} + 1);
    push(metatable == Datum::of_boolean(false) ? Datum() : metatable);
    if (!lua_istable(L_, -1) && !lua_isnil(L_, -1))
      fail("the save is invalid: the metatable of {} is no table", path_to(document_, id));
    lua_setmetatable(L_, -2);
    lua_pop(L_, 1);
  }
}

void Restorer::stamp_objects() {
  void* allocator = nullptr;
  lua_getallocf(L_, &allocator);
  Heap& heap = *static_cast<Heap*>(allocator);
  // Rank 0 wraps to the end: what a hand edit added is the youngest.
  std::ranges::stable_sort(born_, {}, [](const auto& entry) { return entry.first.rank - 1; });
  std::uint64_t in_era = 0;
  for (const auto& [birth, id] : born_) {
    lua_rawgeti(L_, made_, lua_Integer{id} + 1);
    const void* block = lua_tothread(L_, -1) == L_ ? nullptr : block_at(L_, -1);
    lua_pop(L_, 1);
    if (block == nullptr) continue;
    const bool is_paired = baseline_ != nullptr && partners_[id] != no_node;
    const std::uint64_t era =
        std::min<std::uint64_t>(birth.era, baseline_ == nullptr ? 0 : baseline_->graph().size());
    std::uint64_t stamp = heap.last_stamp() + 1;
    if (era != 0 && birth.rank != 0) {
      stamp = in_era = std::max(in_era, era << Stamp::era_shift) + 2;
    } else if (is_paired) {
      continue;
    } else {
      heap.skip_stamps_to(stamp);
    }
    Heap::set_stamp(block, stamp);
    if (is_paired) baseline_->restamp(partners_[id], stamp);
  }
}

void Restorer::finish() {
  const int top = lua_gettop(L_);
  // The newest first: an object is filled while it is still in the cache.
  for (std::size_t start = 0; !queue_.empty(); lua_settop(L_, top)) {
    const NodeId id = queue_.back();
    queue_.pop_back();
    start = queue_.size();
    fill(id);
    std::reverse(queue_.begin() + static_cast<std::ptrdiff_t>(start), queue_.end());
  }
  finish_metatables();
  report_unused_locals();
  if (dialect_.has_stamps) stamp_objects();
}

}  // namespace moonstate::detail
