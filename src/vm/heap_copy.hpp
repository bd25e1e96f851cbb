#pragma once

#include <vector>

#include "vm/heap.hpp"

namespace moonstate::detail {

/// A heap's bytes at another address, for a HeapView to read while the state plays on. The pointers in it
/// are those of the original.
class HeapCopy {
 public:
  explicit HeapCopy(const Heap& heap);

  /// Where the copy has what was at this address. What lies outside the heap, such as Lua's one empty hash
  /// part, never changes and stays where it is.
  const void* translate(const void* original) const;

 private:
  struct Piece {
    std::uintptr_t start;
    std::size_t size;
    std::size_t offset;
  };

  /// In order of address.
  std::vector<Piece> pieces_;
  std::vector<std::byte> bytes_;
};

}  // namespace moonstate::detail
