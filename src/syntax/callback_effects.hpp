// A callback that play has made is like a task that waits: the function around it has run, and it has not. So
// a statement that a patch moves from the one to the other would run twice, or never.
#pragma once

#include "syntax/vocabulary.hpp"

namespace moonstate::detail {

/// A top level runs again in each load, so what it makes waits for nothing.
inline bool is_callback(const FunctionOutline& function) {
  return !function.signs.is_declared && function.signs.parent > 0;
}

/// A word for each statement of a callback, or of a function around one, with the function that it is in.
Tally tally_effects(const Outline& outline);

class MovedEffects {
 public:
  struct Move {
    int line = 0;
    bool is_inward = false;
  };

  /// The outline must outlive it.
  MovedEffects(const Tally& before, const Outline& today);

  /// A statement that has moved into that function or out of it, if it is a callback.
  std::optional<Move> find(std::size_t function) const;

 private:
  /// The line of one that `gainer` has gained and `loser` has lost; or 0.
  int find_between(std::size_t loser, std::size_t gainer) const;

  const Outline& outline_;
  std::vector<std::uint64_t> places_;
  std::unordered_map<Word, std::int64_t> changes_;
  /// By function.
  std::vector<std::vector<const Step*>> gained_;
};

}  // namespace moonstate::detail
