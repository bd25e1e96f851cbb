#pragma once

#include <algorithm>
#include <cstddef>

namespace moonstate::detail {

/// Asks for huge pages under a large block, where the system has them: a fifth of a large save's time is
/// otherwise spent on page faults.
void prefer_huge_pages(void* block, std::size_t size);

template <typename Container>
void reserve_large(Container& container, std::size_t size) {
  if (size <= container.capacity()) return;
  // At least twice as much, or asking for a little more many times would copy it all each time.
  container.reserve(std::max(size, 2 * container.size()));
  prefer_huge_pages(container.data(), container.capacity() * sizeof *container.data());
}

}  // namespace moonstate::detail
