#pragma once

#include "snapshot/graph.hpp"

namespace moonstate::detail {

/// A hash of a game's document, with its sharing. It passes over what one state may be saved with in several
/// ways: the order of creation, fingerprints of code, the bits of a NaN, and all that only serves a load
/// after a patch.
std::uint64_t checksum_of(const Graph& document);

}  // namespace moonstate::detail
