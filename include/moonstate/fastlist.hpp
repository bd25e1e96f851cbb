#pragma once

#include <vector>

namespace moonstate {

/// The packed array of numbers of `@moonstate/fastlist`. Bound functions may take and return it.
struct FastList {
  std::vector<double> numbers;
};

}  // namespace moonstate
