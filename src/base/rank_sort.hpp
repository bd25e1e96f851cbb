#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

namespace moonstate::detail {

/// A stable sort that takes linear time for the ranks below `usual_end`.
template <typename T, typename RankOf>
void sort_by_rank(std::vector<T>& items, std::uint32_t usual_end, RankOf rank_of) {
  if (items.size() < 2) return;
  const auto bucket_of = [&](const T& item) { return std::min(rank_of(item), usual_end); };
  std::vector<std::uint32_t> starts(usual_end + std::size_t{2});
  for (const T& item : items) ++starts[bucket_of(item) + std::size_t{1}];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  const std::ptrdiff_t first_unusual = starts[usual_end];
  std::vector<T> sorted(items.size());
  for (const T& item : items) sorted[starts[bucket_of(item)]++] = item;
  std::ranges::stable_sort(sorted.begin() + first_unusual, sorted.end(), {}, rank_of);
  items = std::move(sorted);
}

}  // namespace moonstate::detail
