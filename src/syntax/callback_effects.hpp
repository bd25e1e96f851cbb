// A closure that play has made is like a task that waits: the function around it has run, and it has not. So
// a statement that a patch moves from the one to the other would run twice, or never.
#pragma once

#include <set>

#include "syntax/vocabulary.hpp"

namespace moonstate::detail {

/// A word for each statement of a function inside another, or of that other, with the function that it is in.
Tally tally_effects(const Outline& outline);

class MovedEffects {
 public:
  struct Move {
    int line = 0;
    bool is_inward = false;
  };

  /// The outline must outlive it.
  MovedEffects(const Tally& before, const Outline& today, const FileSyntax& syntax);

  /// A statement that has moved between that function and one around it.
  std::optional<Move> find(std::size_t function) const;

 private:
  /// The line of one that `gainer` has gained and `loser` has lost; or 0.
  int find_between(std::size_t loser, std::size_t gainer) const;

  const Outline& outline_;
  std::vector<std::uint64_t> places_;
  std::unordered_map<Word, std::int64_t> changes_;
  /// By function, with those of a helper in the place of a new call to it.
  std::vector<std::vector<Step>> gained_;
  /// Each function with the names that it calls.
  std::set<std::pair<std::size_t, std::string_view>> calls_;
};

}  // namespace moonstate::detail
