#pragma once

#include "realm/realm.hpp"

namespace moonstate::detail {

/// A hash of all that a save would hold of a game, with its sharing and its order of creation. It fails where
/// a save would.
std::uint64_t checksum_of(const World& world, const Program& program,
                          std::span<const std::shared_ptr<Realm>> states);

}  // namespace moonstate::detail
