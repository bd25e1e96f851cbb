#pragma once

#include <moonstate/detail/lua.hpp>
#include <vector>

#include "vm/address_map.hpp"
#include "vm/heap.hpp"

namespace moonstate::detail {

/// The Stamp of each object of one state. A Heap keeps them in front of its blocks. On a host's allocator
/// they are kept aside, and found from the collector's lists, which are in order of age.
class Stamps {
 public:
  /// Null for a host's allocator, which needs the layout.
  explicit Stamps(Heap* heap)
      : heap_(heap), aside_(heap == nullptr ? std::make_unique<AddressMap<std::uint64_t>>() : nullptr) {}

  bool are_aside() const { return heap_ == nullptr; }
  /// Stamps what has been made since the last time. It runs no step of the collector, but may raise.
  void catch_up(lua_State* L);
  /// From now on, objects with finalizers are a group of their own, so that their order repeats.
  void end_boot() { group_ = Stamp::finalizable; }

  std::uint64_t of(const void* block) const {
    return are_aside() ? entry(block) & ~lasting : Heap::stamp_of(block);
  }
  void set(const void* block, std::uint64_t stamp);
  /// For an object that stays alive: its stamp then outlasts a new finalizer.
  void keep(const void* block);
  std::uint64_t last() const { return are_aside() ? last_ : heap_->last_stamp(); }
  void skip_to(std::uint64_t stamp);

 private:
  static constexpr std::uint64_t lasting = std::uint64_t{1} << 63;

  std::uint64_t& entry(const void* block) const { return (*aside_)[reinterpret_cast<std::uintptr_t>(block)]; }
  void stamp_new_objects(lua_State* L);

  Heap* heap_;
  std::unique_ptr<AddressMap<std::uint64_t>> aside_;
  std::uint64_t last_ = 0;
  std::uint64_t group_ = 0;
  /// The newest object of each list at the last time, which the registry keeps there.
  const void* marker_ = nullptr;
  const void* finalizable_marker_ = nullptr;
  std::vector<const void*> new_blocks_;
};

}  // namespace moonstate::detail
