#include "game/state_image.hpp"

#include "common/fail.hpp"
#include "vm/layout/self_test.hpp"

namespace moonstate::detail {
namespace {

std::shared_ptr<void> copy_object(const TypeBinding& type, const void* object) {
  return from_host("a copy of " + type.name, [&] { return type.copy(object); });
}

std::uint64_t stamp_at_top(lua_State* L) {
  const Inspector inspector(L);
  return inspector.stamp_of(inspector.block(inspector.at(-1)));
}

bool holds(const HostObjects::Entry& entry, const nlohmann::json& saved) {
  try {
    // As bytes, since JSON holds 0.0 and -0.0 equal.
    return nlohmann::json::to_cbor(entry.save()) == nlohmann::json::to_cbor(saved);
  } catch (const Error&) {
    // Going back is a way out of a state that cannot be saved.
    return false;
  }
}

}  // namespace

StateImage::StateImage(std::shared_ptr<GameState> state, const HeapImage::Tally& tally)
    : state_(std::move(state)) {
  try {
    copy_objects();
  } catch (const Error&) {
    // What stands in the way may be only garbage.
    lua_gc(state_->L(), LUA_GCCOLLECT);
    copy_objects();
  }
  heap_ =
      std::make_shared<const HeapImage>(state_->runtime->vm.heap(), state_->last_image.lock().get(), tally);
  state_->last_image = heap_;
}

StateImage::ForeignObjects StateImage::list_foreign_objects() const {
  ForeignObjects objects;
  if (!layout_is_known()) {
    if (state_->runtime->world.options().on_new_state) expect_known_layout();
    return objects;
  }
  const auto add = [](lua_State* L, void* all) {
    if (Runtime::of(L).objects.at(L, -1) == nullptr) {
      static_cast<ForeignObjects*>(all)->try_emplace(
          stamp_at_top(L), static_cast<const char*>(lua_touserdata(L, -1)), lua_rawlen(L, -1));
    }
    lua_pop(L, 1);
  };
  protect(state_->L(), [&](lua_State* L) { for_each_finalizable(L, add, &objects); });
  return objects;
}

void StateImage::copy_objects() {
  foreign_objects_ = list_foreign_objects();
  // Those of the base usually stay as they are. One that scripts made would soon prevent every rollback.
  if (!foreign_objects_.empty() && foreign_objects_.rbegin()->first >= Stamp::end_of_base)
    fail(
        "cannot take a checkpoint while scripts hold a userdata with a finalizer, such as a file, that is "
        "not of a bound type");
  objects_ = state_->runtime->objects.slots;
  contents_.assign(objects_.entries.size(), {});
  host_bytes_ = 0;
  for (const auto& object : foreign_objects_) host_bytes_ += object.second.size();
  for (std::size_t slot = 0; slot < contents_.size(); ++slot) {
    const HostObjects::Entry& entry = objects_.entries[slot];
    if (!entry.pointer) continue;
    const TypeBinding& type = entry.type->second;
    if (type.save) {
      contents_[slot].saved = entry.save();
    } else if (type.copy && type.replace) {
      contents_[slot].copy = copy_object(type, entry.pointer.get());
    } else {
      fail("cannot take a checkpoint: the host type {} has no save hooks and cannot be copied", type.name);
    }
    host_bytes_ += sizeof(Contents) + sizeof entry + (type.weight ? type.weight(entry.pointer.get()) : 0);
  }
}

std::vector<StateImage::Replacement> StateImage::prepare() const {
  // Its old bytes may own memory that has been freed since, and one that is gone would be finalized twice.
  if (!foreign_objects_.empty() && !std::ranges::includes(list_foreign_objects(), foreign_objects_))
    fail(
        "cannot roll back: a userdata with a finalizer that a C library or `on_new_state` made has changed "
        "or been collected since the checkpoint; bind that library's state as a type, or keep it outside "
        "Lua");
  std::vector<Replacement> replacements;
  for (std::size_t slot = 0; slot < contents_.size(); ++slot) {
    const HostObjects::Entry& entry = objects_.entries[slot];
    if (!entry.pointer) continue;
    const TypeBinding& type = entry.type->second;
    if (!type.save) {
      replacements.push_back({&entry, copy_object(type, contents_[slot].copy.get())});
    } else if (!holds(entry, contents_[slot].saved)) {
      replacements.push_back({&entry, load_host_object(type, contents_[slot].saved)});
    }
  }
  return replacements;
}

void StateImage::restore(const std::vector<Replacement>& replacements) const {
  Runtime& runtime = *state_->runtime;
  heap_->restore(runtime.vm.heap());
  state_->last_image = heap_;
  state_->catalog.forget_late_files();
  runtime.objects.slots = objects_;
  runtime.objects.slots.unused.reserve(runtime.objects.slots.entries.capacity());
  for (const auto& [entry, object] : replacements)
    entry->type->second.replace(entry->pointer.get(), object.get());
}

}  // namespace moonstate::detail
