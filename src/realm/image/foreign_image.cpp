#include "realm/image/foreign_image.hpp"

#include <algorithm>
#include "base/fail.hpp"
#include "vm/layout/object_lists.hpp"

namespace moonstate::detail {
namespace {

/// Runs the finalizer of the userdata on top, which it pops, and sees to it that the collector will not.
void finalize_now(lua_State* L) {
  const auto finalize = [](lua_State* inner) {
    if (luaL_getmetafield(inner, 1, "__gc") != LUA_TNIL) {
      lua_pushvalue(inner, 1);
      lua_pcall(inner, 1, 0, 0);
    }
    lua_pushnil(inner);
    lua_setmetatable(inner, 1);
  };
  protect(L, finalize, 1);
}

void push_object(lua_State* L, Raw userdata) {
  protect(
      L, [&](lua_State* inner) { push_raw(inner, userdata); }, 0, 1);
}

}  // namespace

ForeignImage::Objects ForeignImage::list_objects(Realm& state) {
  const Options& options = state.runtime->world.options();
  if (!layout_is_known()) {
    if (options.on_new_state) expect_known_layout();
    return {};
  }
  const ForeignTypes& types = state.find_types();
  const Inspector heap(state.L());
  Objects objects;
  for (const Raw userdata : types.list_live_userdata(state.L(), false)) {
    if (state.runtime->objects.in(heap.bytes_of(userdata)) != nullptr) continue;
    objects.try_emplace(
        Key(heap.stamp_of(heap.block(userdata)), userdata.bits),
        Object{userdata, types.type_of(heap, userdata), std::string(heap.bytes_of(userdata))});
  }
  return objects;
}

ForeignImage::ForeignImage(Realm& state) {
  const CollectorPause pause(state.L());
  objects_ = list_objects(state);
  for (auto& [key, object] : objects_) {
    if (object.has_hooks()) {
      object.saved = save_foreign(state.L(), *object.type, object.userdata);
    } else if (key.first >= (object.type == nullptr ? Stamp::end_of_base : Stamp::first_of_play)) {
      // Those of the base and of boot usually stay as they are. This one would soon prevent every rollback.
      fail(
          "cannot take a checkpoint while scripts hold a userdata with a finalizer, such as a file, that is "
          "not of a bound type");
    }
  }
}

std::size_t ForeignImage::bytes() const {
  std::size_t all = 0;
  for (const auto& entry : objects_) all += sizeof entry + entry.second.bytes.size();
  return all;
}

bool ForeignImage::is_intact(Realm& state, const Objects& present, const Key& key) const {
  const auto then = objects_.find(key);
  const auto now = present.find(key);
  if (then == objects_.end() || now == present.end() || now->second.type != then->second.type ||
      now->second.bytes != then->second.bytes)
    return false;
  try {
    return !now->second.has_hooks() ||
           nlohmann::json::to_cbor(save_foreign(state.L(), *now->second.type, now->second.userdata)) ==
               nlohmann::json::to_cbor(then->second.saved);
  } catch (const Error&) {
    return false;
  }
}

void ForeignImage::prepare(Realm& state) const {
  if (objects_.empty()) return;
  const CollectorPause pause(state.L());
  const Objects present = list_objects(state);
  for (const auto& [key, object] : objects_) {
    if (!object.has_hooks() && !is_intact(state, present, key))
      fail(
          "cannot roll back: a userdata with a finalizer that a C library or `on_new_state` made has changed "
          "or been collected since the checkpoint; give its type hooks, or keep it outside Lua");
  }
  for (const auto& [key, object] : objects_) {
    if (!object.has_hooks() || is_intact(state, present, key)) continue;
    load_foreign(state.L(), *object.type, object.saved);
    finalize_now(state.L());
  }
}

std::vector<ForeignImage::Key> ForeignImage::release(Realm& state) const {
  if (state.runtime->world.options().userdata.empty()) return {};
  const CollectorPause pause(state.L());
  const Objects present = list_objects(state);
  std::vector<Key> stale;
  for (const auto& [key, object] : objects_) {
    if (object.has_hooks() && !is_intact(state, present, key)) stale.push_back(key);
  }
  for (const auto& [key, object] : present) {
    if (object.type == nullptr || (objects_.contains(key) && !std::ranges::binary_search(stale, key)))
      continue;
    push_object(state.L(), object.userdata);
    finalize_now(state.L());
  }
  return stale;
}

void ForeignImage::revive(Realm& state, std::span<const Key> stale) const {
  if (stale.empty()) return;
  lua_State* L = state.L();
  const CollectorPause pause(L);
  const HeapHeadroom headroom(state.runtime->vm.heap());
  const void* exempt = nullptr;
  protect(L, [&](lua_State* inner) {
    exempt = lua_topointer(inner, push_registry(inner, Registry::boot_objects));
    for (const Key& key : stale) {
      push_raw(inner, objects_.at(key).userdata);
      lua_pushnil(inner);
      lua_setmetatable(inner, -2);
      lua_pop(inner, 1);
    }
  });
  const Inspector inspector(L);
  std::map<std::uint64_t, Raw> replacements;
  for (const Key& key : stale) {
    const Object& old = objects_.at(key);
    load_foreign(L, *old.type, old.saved);
    const Raw fresh = replacements[old.userdata.bits] = inspector.at(-1);
    state.runtime->vm.stamps().set(inspector.block(fresh), key.first);
    const auto copy_user_values = [&](lua_State* inner) {
      push_raw(inner, old.userdata);
      for (int number = 1; lua_getiuservalue(inner, 2, number) != LUA_TNONE; ++number)
        lua_setiuservalue(inner, 1, number);
    };
    protect(L, copy_user_values, 1);
  }
  replace_references(L, replacements, exempt);
}

}  // namespace moonstate::detail
