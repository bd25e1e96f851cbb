#pragma once

#include "realm/realm.hpp"

namespace moonstate::detail {

/// What a checkpoint must know of the userdata that no bound type made. Their bytes may own memory, so they
/// can come back only if they have not changed meanwhile. Those with hooks are otherwise made anew.
class ForeignImage {
 public:
  /// An object's stamp and address. Each load of one save gives out the same stamps, so garbage may share
  /// one.
  using Key = std::pair<std::uint64_t, std::uint64_t>;

  ForeignImage() = default;
  /// Fails if scripts hold one that could not be brought back.
  explicit ForeignImage(Realm& state);

  std::size_t bytes() const;

  // The steps of going back, in their order.
  /// All that can fail. It tries the load hooks, and leaves nothing of that.
  void prepare(Realm& state) const;
  /// Finalizes the objects with hooks that the heap is about to lose. Returns those to make
  /// anew.
  std::vector<Key> release(Realm& state) const;
  /// Once the heap has been restored.
  void revive(Realm& state, std::span<const Key> stale) const;

 private:
  struct Object {
    Raw userdata;
    /// Null unless it is declared.
    const UserdataType* type;
    std::string bytes;
    nlohmann::json saved;

    bool has_hooks() const { return type != nullptr && type->save; }
  };
  using Objects = std::map<Key, Object>;

  static Objects list_objects(Realm& state);
  bool is_intact(Realm& state, const Objects& present, const Key& key) const;

  Objects objects_;
};

}  // namespace moonstate::detail
