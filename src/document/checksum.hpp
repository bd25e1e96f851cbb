#pragma once

#include "graph/graph.hpp"

namespace moonstate::detail {

/// A hash of a game's whole states, whose roots are their sections, with its sharing and its order of
/// creation. It passes over what one state may be saved with in several ways: fingerprints of code, the bits
/// of a NaN, and all that only serves a load after a patch. It takes a table's layout only where that has
/// holes, since merely reading `#` changes any other's.
std::uint64_t checksum_of(const Graph& document);

}  // namespace moonstate::detail
