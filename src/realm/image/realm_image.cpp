#include "realm/image/realm_image.hpp"

#include "base/fail.hpp"

namespace moonstate::detail {
namespace {

std::shared_ptr<void> copy_object(const TypeBinding& type, const void* object) {
  return from_host("a copy of " + type.name, [&] { return type.copy(object); });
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

RealmImage::RealmImage(std::shared_ptr<Realm> state, const HeapImage::Tally& tally)
    : state_(std::move(state)), basis_(state_->basis) {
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

void RealmImage::copy_objects() {
  state_->runtime->objects.remember_all(state_->L());
  foreign_ = ForeignImage(*state_);
  objects_ = state_->runtime->objects.slots;
  contents_.assign(objects_.entries.size(), {});
  host_bytes_ = foreign_.bytes();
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

std::vector<RealmImage::Replacement> RealmImage::prepare() const {
  foreign_.prepare(*state_);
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

std::vector<ForeignImage::Key> RealmImage::restore(const std::vector<Replacement>& replacements) const {
  Runtime& runtime = *state_->runtime;
  {
    const CollectorPause pause(runtime.L());
    runtime.announce_ending();
  }
  std::vector<ForeignImage::Key> stale = foreign_.release(*state_);
  heap_->restore(runtime.vm.heap());
  state_->last_image = heap_;
  state_->basis = basis_;
  state_->catalog.forget_late_files();
  runtime.objects.slots = objects_;
  runtime.objects.slots.unused.reserve(runtime.objects.slots.entries.capacity());
  for (const auto& [entry, object] : replacements)
    entry->type->second.replace(entry->pointer.get(), object.get());
  return stale;
}

void RealmImage::revive(std::span<const ForeignImage::Key> stale) const {
  foreign_.revive(*state_, stale);
  state_->runtime->announce_restored();
}

}  // namespace moonstate::detail
