#include "graph/module_spans.hpp"

#include <algorithm>
#include <set>
#include <tuple>

namespace moonstate::detail {

ModuleSpans::ModuleSpans(const std::vector<Span>& spans) {
  std::vector<std::tuple<std::uint64_t, bool, std::uint64_t>> events;
  for (const auto [first, last] : spans) {
    if (first > last) continue;
    events.emplace_back(first, true, first);
    events.emplace_back(last + 1, false, first);
  }
  std::ranges::sort(events);
  std::multiset<std::uint64_t> open = {0};
  for (const auto& [stamp, opens, first] : events) {
    if (opens) {
      open.insert(first);
    } else {
      open.erase(open.find(first));
    }
    makers_[stamp] = *open.rbegin();
  }
}

std::uint64_t ModuleSpans::maker_of(std::uint64_t stamp) const {
  const auto later = makers_.upper_bound(stamp);
  return later == makers_.begin() ? 0 : std::prev(later)->second;
}

}  // namespace moonstate::detail
