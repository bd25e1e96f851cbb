#pragma once

#include <functional>
#include <vector>

namespace moonstate::detail {

/// The host's calls since a History last recorded, to be made again.
struct Journal {
  std::vector<std::function<void()>> calls;
  /// The copies of the host's data among them, and their size.
  int host_copies = 0;
  std::size_t bytes = 0;
};

}  // namespace moonstate::detail
