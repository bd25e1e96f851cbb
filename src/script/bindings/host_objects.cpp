#include "script/bindings/host_objects.hpp"

#include "common/fail.hpp"
#include "script/runtime.hpp"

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

const HostObjects::Entry* HostObjects::in(std::string_view bytes) const {
  if (bytes.size() != sizeof(Box)) return nullptr;
  const auto* box = reinterpret_cast<const Box*>(bytes.data());
  return box->owner == this ? &slots.entries[box->slot] : nullptr;
}

void HostObjects::push(lua_State* L, const Entry& entry) {
  const int known = push_kept(L, Kept::objects);
  lua_rawgetp(L, known, entry.pointer.get());
  if (const Entry* found = at(L, -1); found == nullptr || found->type != entry.type) {
    const std::size_t weight = entry.type->second.weight ? entry.type->second.weight(entry.pointer.get()) : 0;
    if (weight >= 1024 && lua_gc(L, LUA_GCISRUNNING) == 1)
      lua_gc(L, LUA_GCSTEP, static_cast<int>(std::min<std::size_t>(weight >> 10, 1 << 20)));
    auto* box = new (lua_newuserdatauv(L, sizeof(Box), 0)) Box{nullptr, 0};
    lua_rawgetp(L, push_kept(L, Kept::metatables), entry.type);
    lua_setmetatable(L, -3);
    lua_pop(L, 1);
    if (slots.unused.empty()) {
      slots.entries.emplace_back();
      // With this room, finalizing never allocates.
      slots.unused.reserve(slots.entries.capacity());
      slots.unused.push_back(slots.entries.size() - 1);
    }
    *box = {this, slots.unused.back()};
    slots.unused.pop_back();
    slots.entries[box->slot] = entry;
    lua_pushvalue(L, -1);
    lua_rawsetp(L, known, entry.pointer.get());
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
