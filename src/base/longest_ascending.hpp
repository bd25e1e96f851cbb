#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace moonstate::detail {

/// The longest run of the items, not all of them neighbours, whose keys ascend.
template <typename T, typename Key>
std::vector<T> longest_ascending(const std::vector<T>& items, Key key) {
  constexpr std::size_t none = SIZE_MAX;
  std::vector<std::size_t> ends;
  std::vector<std::size_t> previous(items.size());
  for (std::size_t i = 0; i < items.size(); ++i) {
    const auto end =
        std::ranges::lower_bound(ends, key(items[i]), {}, [&](std::size_t at) { return key(items[at]); });
    previous[i] = end == ends.begin() ? none : *(end - 1);
    if (end == ends.end()) {
      ends.push_back(i);
    } else {
      *end = i;
    }
  }
  std::vector<T> run;
  for (std::size_t at = ends.empty() ? none : ends.back(); at != none; at = previous[at])
    run.push_back(items[at]);
  std::ranges::reverse(run);
  return run;
}

}  // namespace moonstate::detail
