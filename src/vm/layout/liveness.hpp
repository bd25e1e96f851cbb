#pragma once

#include <bitset>

#include "vm/raw.hpp"

namespace moonstate::detail {

using RegisterSet = std::bitset<256>;

/// The registers that the code may still read once the operation at `at` has its result, less the one that
/// takes that result. Any other may hold what some finished statement left there.
RegisterSet live_after_operation(const Prototype& function, int at);

}  // namespace moonstate::detail
