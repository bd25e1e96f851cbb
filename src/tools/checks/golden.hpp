#pragma once

#include <filesystem>

#include "tools/checks/trail.hpp"
#include "tools/player.hpp"

namespace moonstate::detail {

/// Watches a run for a golden file.
class Golden {
 public:
  /// `ticks` is how many will be played, and `every` is 0 to leave that to it. Fails if the file must be
  /// there and cannot be read.
  Golden(std::filesystem::path file, bool updates, DiffOptions options, const Limits& limits,
         std::int64_t ticks, std::int64_t every = 0);

  /// After the game has begun, and after each turn.
  void watch(Player& player);
  /// Returns the changes; or with `updates` writes the file, if there are any.
  std::vector<Change> finish(const Snapshot& last);

  /// Nothing if there is no file yet.
  std::optional<Snapshot> expected;

 private:
  std::filesystem::path file_;
  bool updates_;
  DiffOptions options_;
  Limits limits_;
  std::int64_t ticks_;
  std::int64_t played_ = 0;
  std::optional<Trail> golden_trail_;
  std::optional<Trail> trail_;
};

}  // namespace moonstate::detail
