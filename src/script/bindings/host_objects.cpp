#include "script/bindings/host_objects.hpp"

#include <utility>
#include "base/fail.hpp"
#include "script/runtime.hpp"
#include "vm/layout/object_lists.hpp"

namespace moonstate::detail {

HostObjects::Entry HostObjects::Entry::of(std::shared_ptr<void> object, const Bound& type) {
  const auto owner = std::make_shared<const std::shared_ptr<void>>(std::move(object));
  return {{owner, owner->get()}, owner.get(), &type};
}

nlohmann::json HostObjects::Entry::save() const {
  return from_host("the save hook of " + type->second.name, [&] { return type->second.save(pointer.get()); });
}

std::shared_ptr<void> load_host_object(const TypeBinding& type, const nlohmann::json& data) {
  return from_host("the load hook of " + type.name, [&] { return type.load(data); });
}

const HostObjects::Entry* HostObjects::at(lua_State* L, int index) const {
  if (lua_type(L, index) != LUA_TUSERDATA) return nullptr;
  return in({static_cast<const char*>(lua_touserdata(L, index)), lua_rawlen(L, index)});
}

void HostObjects::set_pending(Entry entry) {
  if (slots.unused.empty()) {
    slots.entries.emplace_back();
    // With this room, finalizing never allocates.
    slots.unused.reserve(slots.entries.capacity());
    slots.unused.push_back(slots.entries.size() - 1);
  }
  pending_slot_ = slots.unused.back();
  slots.unused.pop_back();
  slots.entries[pending_slot_] = std::move(entry);
}

/// If memory runs out, the slot stays taken until the state closes.
void HostObjects::push_box(lua_State* L, std::size_t slot) {
  const Entry::Bound* type = slots.entries[slot].type;
  const std::size_t weight =
      type->second.weight ? guarded(L, [&] { return type->second.weight(slots.entries[slot].pointer.get()); })
                          : 0;
  if (weight >= 1024 && lua_gc(L, LUA_GCISRUNNING) == 1)
    lua_gc(L, LUA_GCSTEP, static_cast<int>(std::min<std::size_t>(weight >> 10, 1 << 20)));
  new (lua_newuserdatauv(L, sizeof(Box), 0)) Box{this, slot};
  lua_rawgetp(L, LUA_REGISTRYINDEX, type);
  lua_setmetatable(L, -2);
}

void HostObjects::push_pending(lua_State* L) {
  has_unknown_userdata_ = true;
  push_box(L, pending_slot_);
  if (!layout_is_known()) guarded(L, [&] { remember(L, -1); });
}

void HostObjects::remember(lua_State* L, int index) {
  const Entry* entry = at(L, index);
  if (entry == nullptr || !has_unknown_userdata_ || entry->type->second.identity) return;
  if (lua_checkstack(L, 1) == 0) fail("not enough memory");
  lua_pushvalue(L, index);
  const auto note = [key = entry->pointer.get()](lua_State* inner) {
    push_registry(inner, Registry::objects);
    lua_insert(inner, 1);
    lua_rawsetp(inner, 1, key);
  };
  protect(L, note, 1);
}

void HostObjects::remember_all(lua_State* L) {
  if (!has_unknown_userdata_ || !layout_is_known()) return;
  const CollectorPause pause(L);
  const std::vector<Raw> all = list_finalizable_userdata(L);
  protect(L, [&](lua_State* inner) {
    for (const Raw userdata : all) {
      push_raw(inner, userdata);
      remember(inner, 1);
      lua_pop(inner, 1);
    }
  });
  has_unknown_userdata_ = false;
}

void HostObjects::push(lua_State* L, const Entry& entry, std::string_view identity) {
  const int known = push_registry(L, Registry::objects);
  if (identity.empty()) {
    lua_pushlightuserdata(L, entry.pointer.get());
  } else {
    push_text(L, identity);
  }
  lua_pushvalue(L, -1);
  lua_rawget(L, known);
  if (const Entry* found = at(L, -1); found == nullptr || found->type != entry.type) {
    set_pending(entry);
    push_box(L, pending_slot_);
    lua_pushvalue(L, known + 1);
    lua_pushvalue(L, -2);
    lua_rawset(L, known);
  }
  lua_replace(L, known);
  lua_settop(L, known);
}

int HostObjects::finalize(lua_State* L) {
  HostObjects& objects = Runtime::of(L).objects;
  if (objects.at(L, 1) == nullptr) return 0;
  auto* box = static_cast<Box*>(lua_touserdata(L, 1));
  box->owner = nullptr;
  const Entry last = std::exchange(objects.slots.entries[box->slot], {});
  objects.slots.unused.push_back(box->slot);
  return 0;
}

}  // namespace moonstate::detail
