#pragma once

#include <string>

#include "format/placement.hpp"

// Two compact fields that stand apart from the data and count along the canonical traversal.
namespace moonstate::detail {

/// `order`: when each object was made. Empty for a graph without births.
std::string write_order(const Graph& graph, const Traversal& traversal);
/// Applies as much as fits: a hand edit may leave the field stale.
void read_order(Graph& graph, const Traversal& traversal, std::string_view text);

/// `floats`: which numbers are whole floats, since some tools rewrite 2.0 as 2.
std::string write_floats(const Graph& graph, const Traversal& traversal);
/// Makes those numbers floats again. Fails where an edit has made it unclear which they are.
void repair_floats(Graph& graph, const Traversal& traversal, std::string_view text);

}  // namespace moonstate::detail
