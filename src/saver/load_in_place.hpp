#pragma once

#include <moonstate/snapshot.hpp>

#include "saver/adoption.hpp"

namespace moonstate::detail {

/// A Saver's load. If it throws, the state is the one that was playing. With `of_value`, it pushes the value.
LoadReport load_in_place(Adoption& adoption, const Snapshot& save, const LoadOptions& options, bool of_value);

}  // namespace moonstate::detail
