#include "vm/heap_copy.hpp"

#include <algorithm>

namespace moonstate::detail {

HeapCopy::HeapCopy(const Heap& heap) {
  constexpr std::size_t alignment = alignof(std::max_align_t);
  heap.for_each_chunk([&](const std::byte* start, std::size_t size) {
    bytes_.resize((bytes_.size() + alignment - 1) / alignment * alignment);
    pieces_.push_back({reinterpret_cast<std::uintptr_t>(start), size, bytes_.size()});
    bytes_.insert(bytes_.end(), start, start + size);
  });
  heap.expose_free_blocks(false);
}

const void* HeapCopy::translate(const void* original) const {
  const auto address = reinterpret_cast<std::uintptr_t>(original);
  const auto after = std::ranges::upper_bound(pieces_, address, {}, &Piece::start);
  if (after == pieces_.begin()) return original;
  const Piece& piece = *(after - 1);
  return address - piece.start < piece.size ? &bytes_[piece.offset + (address - piece.start)] : original;
}

}  // namespace moonstate::detail
