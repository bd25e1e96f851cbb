#pragma once

#include "game/game_state.hpp"

namespace moonstate::detail {

/// What a checkpoint must know of the userdata that no bound type made. Their bytes may own memory, so they
/// can come back only if they have not changed meanwhile. Those with hooks are otherwise made anew.
class ForeignImage {
 public:
  ForeignImage() = default;
  /// Fails if scripts hold one that could not be brought back.
  explicit ForeignImage(GameState& state);

  std::size_t bytes() const;

  // The steps of going back, in their order.
  /// All that can fail. It tries the load hooks, and leaves nothing of that.
  void prepare(GameState& state) const;
  /// Finalizes the objects with hooks that the heap is about to lose. Returns the stamps of those to make
  /// anew.
  std::vector<std::uint64_t> release(GameState& state) const;
  /// Once the heap has been restored.
  void revive(GameState& state, std::span<const std::uint64_t> stamps) const;

 private:
  struct Object {
    Raw userdata;
    /// Null unless it is declared.
    const UserdataType* type;
    std::string bytes;
    nlohmann::json saved;

    bool has_hooks() const { return type != nullptr && type->save; }
  };
  using Objects = std::map<std::uint64_t, Object>;

  static Objects list_objects(GameState& state);
  bool is_intact(GameState& state, const Objects& present, std::uint64_t stamp) const;

  Objects objects_;
};

}  // namespace moonstate::detail
