#pragma once

#include "snapshot/graph.hpp"

namespace moonstate::detail {

/// Two positions that hold the same item of a list, before and after; `absent` on the side that lacks it.
struct Match {
  static constexpr std::size_t absent = ~std::size_t{0};

  std::size_t before;
  std::size_t after;
  bool has_moved = false;
};

/// Matches records by `id` or `name`, and other items by their contents.
void align(const Graph& old_graph, std::span<const Datum> before, const Graph& new_graph,
           std::span<const Datum> after, std::vector<Match>& matches);

}  // namespace moonstate::detail
