#pragma once

#include <moonstate/game.hpp>

namespace moonstate {

/// A game's recent past. Call `record` after each tick, and `seek` goes to any tick since.
///
/// It keeps a checkpoint for each tick while they fit its budget. Then it thins out the old ones, and reaches
/// the ticks between them by making the host's calls again, muted; as a last resort it forgets the oldest
/// ticks. A Game's newest History takes over: `record` and `seek` of an older one throw Error, as they do
/// once the Game is gone.
class History {
 public:
  /// Records the present tick at once.
  explicit History(Game& game, std::size_t budget_bytes = std::size_t{256} << 20);
  History(const History&) = delete;
  History& operator=(const History&) = delete;
  ~History();

  /// Notes the game as it is now, as the present tick, and forgets any later ones.
  void record();
  /// Puts the game as it was when that tick was recorded, back or forward. Throws Error if it is not kept.
  void seek(std::int64_t tick);

  std::int64_t first_tick() const;
  std::int64_t last_tick() const;
  /// The bytes that the game's checkpoints hold.
  std::size_t memory() const;

 private:
  struct Past;
  std::unique_ptr<Past> past_;
};

}  // namespace moonstate
