#pragma once

#include "diff/patterns.hpp"
#include "graph/graph.hpp"

namespace moonstate::detail {

/// Two positions that hold the same item of a list, before and after; `absent` on the side that lacks it.
struct Match {
  static constexpr std::size_t absent = ~std::size_t{0};

  std::size_t before;
  std::size_t after;
  bool has_moved = false;
};

struct ListItems {
  const Graph& graph;
  std::span<const Datum> items;
};

/// Matches records by `id` or `name`, and other items by their contents. What the patterns ignore, from the
/// list's `state` on, has no say.
void align(ListItems old_list, ListItems new_list, Patterns& patterns, Patterns::State state,
           std::vector<Match>& matches);

}  // namespace moonstate::detail
