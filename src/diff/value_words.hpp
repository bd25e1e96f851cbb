#pragma once

#include <optional>

#include "graph/graph.hpp"

namespace moonstate::detail {

/// One side of a change, for people. A long string shows the part from about the byte `from`.
std::string words_for_side(const Graph& graph, Datum value, std::size_t from = 0);
/// The first byte in which two strings differ; 0 unless both are strings.
std::size_t first_difference(const Graph& left, Datum a, const Graph& right, Datum b);
/// Nothing unless the node is a sound FastList.
std::optional<std::vector<double>> numbers_in_fastlist(const Graph& graph, NodeId id);

}  // namespace moonstate::detail
