#pragma once

#include <cstdint>
#include <optional>
#include <set>

namespace moonstate::detail {

/// Of the ticks that have a checkpoint, the one whose loss leaves the smallest gap for its age. Never the
/// first, the last, or one that is pinned.
template <typename IsPinned>
std::optional<std::int64_t> least_needed(const std::set<std::int64_t>& kept, IsPinned is_pinned) {
  std::optional<std::int64_t> best;
  double least = 0;
  if (kept.size() < 3) return best;
  for (auto before = kept.begin(), tick = std::next(before), after = std::next(tick); after != kept.end();
       before = tick, tick = after++) {
    const double gap =
        static_cast<double>(*after - *before) / static_cast<double>(*kept.rbegin() - *tick + 1);
    if ((best && gap >= least) || is_pinned(*tick)) continue;
    best = *tick;
    least = gap;
  }
  return best;
}

}  // namespace moonstate::detail
