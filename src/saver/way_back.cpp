#include "saver/way_back.hpp"

#include "vm/layout/reshape.hpp"
#include "vm/layout/stack.hpp"

namespace moonstate::detail {

void WayBack::set_aside(lua_State* L, const Graph& graph, const Plan& plan, const Origins& existing) {
  using enum Plan::Action;
  const HeapView heap;
  const Origins& boot = realm_.boot.value().origins;
  if (stamps_.empty()) {
    stamps_.resize(boot.end());
    for (NodeId id = 0; id < boot.end(); ++id) {
      if (boot.stamp(id) != 0) stamps_[id] = realm_.runtime->vm.stamps().of(block_of(heap, boot.object(id)));
    }
  }
  anchors_.value().push(L);
  for (NodeId id = plan.first; id < plan.end; ++id) {
    const Plan::Action action = plan.actions[id];
    if (action == change_host_table) {
      keep(L,
           {realm_.find_host_table(graph.text(graph.get(Datum::of_node(id), Tag::host)))->table.bits,
            Raw::table},
           true);
    } else if ((action == fill_table || action == overwrite_table || action == fill_cell ||
                action == fill_asset) &&
               plan.partners[id] != no_node) {
      keep(L, existing.object(plan.partners[id]), false);
    }
  }
  lua_pop(L, 1);
}

/// The anchors are on top.
void WayBack::keep(lua_State* L, const Origin& object, bool is_hosts) {
  if (!blocks_.insert(block_of(HeapView(), object)).second) return;
  const int anchors = lua_gettop(L);
  push_raw(L, object.raw());
  object.is_cell() ? void(lua_getupvalue(L, -1, object.upvalue)) : lua_newtable(L);
  if (object.type == Raw::userdata) {
    for (int number = 1; lua_getiuservalue(L, anchors + 1, number) != LUA_TNONE; ++number)
      lua_rawseti(L, anchors + 2, number);
    lua_pop(L, 1);
  }
  if (object.is_cell() || lua_getmetatable(L, anchors + 1) == 0) lua_pushnil(L);
  for (int part = 1; part <= 3; ++part) {
    lua_pushvalue(L, anchors + part);
    lua_rawseti(L, anchors, ++anchored_);
  }
  kept_.push_back({object, argument_at(L, anchors + 2), argument_at(L, anchors + 3)});
  lua_pop(L, 1);
  if (object.type == Raw::table) swap_entries(L);
  // The host's hooks use its tables during the load, as when they give a userdata its metatable.
  if (is_hosts || realm_.binder_tables.contains(object.bits)) {
    for_each_entry(L, anchors + 2, [&] {
      if (!is_hosts && lua_type(L, -2) != LUA_TLIGHTUSERDATA) return;
      lua_pushvalue(L, -2);
      lua_insert(L, -2);
      lua_rawset(L, anchors + 1);
    });
  }
  lua_settop(L, anchors);
}

void WayBack::go() noexcept {
  lua_State* L = realm_.L();
  // The load has had more room than this.
  if (!kept_.empty()) lua_checkstack(L, 3);
  for (const auto& [object, contents, metatable] : kept_) {
    push_raw(L, object.raw());
    push_raw(L, contents);
    if (object.is_cell()) {
      lua_setupvalue(L, -2, object.upvalue);
    } else if (object.type == Raw::userdata) {
      for (int number = 1; lua_rawgeti(L, -1, number), lua_setiuservalue(L, -3, number) != 0;) ++number;
      lua_pop(L, 1);
    } else {
      swap_entries(L);
      lua_pop(L, 1);
      push_raw(L, metatable);
      lua_setmetatable(L, -2);
    }
    lua_pop(L, 1);
  }
  const HeapView heap;
  for (NodeId id = 0; id < stamps_.size(); ++id) {
    if (stamps_[id] != 0)
      realm_.runtime->vm.stamps().set(block_of(heap, realm_.boot->origins.object(id)), stamps_[id]);
  }
  realm_.basis = basis_;
  realm_.runtime->key_order->forget_tables();
  give_up();
}

}  // namespace moonstate::detail
