#pragma once

#include "realm/image/foreign_image.hpp"
#include "vm/heap_image.hpp"

namespace moonstate::detail {

/// An exact copy of one state at rest: its Lua heap, and what its host objects held.
class RealmImage {
 public:
  /// A host object, and what it is to hold again.
  struct Replacement {
    const HostObjects::Entry* entry;
    std::shared_ptr<void> object;
  };

  /// Fails if the state holds something that could not be brought back.
  RealmImage(std::shared_ptr<Realm> state, const HeapImage::Tally& tally);

  const std::shared_ptr<Realm>& state() const { return state_; }
  std::size_t host_bytes() const { return host_bytes_; }

  /// All of going back that can fail. It changes nothing.
  std::vector<Replacement> prepare() const;
  /// Returns what `revive` needs. Destructors may have changed the host's data by then.
  std::vector<ForeignImage::Key> restore(const std::vector<Replacement>& replacements) const;
  void revive(std::span<const ForeignImage::Key> stale) const;

 private:
  /// What a host object held: by its save hook, or else as a copy.
  struct Contents {
    nlohmann::json saved;
    std::shared_ptr<void> copy;
  };

  void copy_objects();

  std::shared_ptr<Realm> state_;
  std::shared_ptr<const HeapImage> heap_;
  std::shared_ptr<const Basis> basis_;
  HostObjects::Slots objects_;
  std::vector<Contents> contents_;
  ForeignImage foreign_;
  std::size_t host_bytes_ = 0;
};

}  // namespace moonstate::detail
