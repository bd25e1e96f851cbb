#include "vm/heap_copy.hpp"

#include <algorithm>
#include <utility>

#include "base/in_parallel.hpp"
#include "base/large_memory.hpp"

namespace moonstate::detail {

HeapBuffers::Buffer HeapBuffers::take(std::size_t size) {
  {
    const std::lock_guard guard(mutex_);
    std::ranges::sort(idle_, {}, &Buffer::size);
    const auto fitting = std::ranges::lower_bound(idle_, size, {}, &Buffer::size);
    if (fitting != idle_.end()) {
      Buffer buffer = std::move(*fitting);
      idle_.erase(fitting);
      return buffer;
    }
    // A heap has outgrown it.
    if (!idle_.empty()) idle_.pop_back();
    idle_.reserve(idle_.capacity() + 1);
  }
  // Room that is never written costs no memory, and lets the heap grow.
  Buffer buffer{Block(new std::byte[size + size / 2]), size + size / 2};
  prefer_huge_pages(buffer.bytes.get(), buffer.size);
  return buffer;
}

void HeapBuffers::give_back(Buffer buffer) {
  const std::lock_guard guard(mutex_);
  if (idle_.size() < idle_.capacity()) idle_.push_back(std::move(buffer));
}

void HeapBuffers::release() {
  const std::lock_guard guard(mutex_);
  idle_.clear();
}

HeapCopy::HeapCopy(const Heap& heap, std::shared_ptr<HeapBuffers> buffers) : buffers_(std::move(buffers)) {
  constexpr std::size_t alignment = 64;
  const auto aligned = [](std::size_t size) { return (size + alignment - 1) / alignment * alignment; };
  std::size_t size = 0;
  heap.for_each_chunk([&](const std::byte* start, std::size_t used) {
    pieces_.push_back({reinterpret_cast<std::uintptr_t>(start), used});
    size += aligned(used);
  });
  buffer_ = buffers_->take(size + alignment);
  void* start = buffer_.bytes.get();
  std::size_t room = buffer_.size;
  auto* next = static_cast<std::byte*>(std::align(alignment, size, start, room));
  for (Piece& piece : pieces_) piece.copy = std::exchange(next, next + aligned(piece.size));
  in_parallel(pieces_.size(), size, [&](std::size_t i) {
    std::memcpy(pieces_[i].copy, reinterpret_cast<const void*>(pieces_[i].start), pieces_[i].size);
  });
  heap.expose_free_blocks(false);
}

const void* HeapCopy::search(const void* original) const {
  const auto address = reinterpret_cast<std::uintptr_t>(original);
  const auto after = std::ranges::upper_bound(pieces_, address, {}, &Piece::start);
  if (after == pieces_.begin() || address - (after - 1)->start >= (after - 1)->size) return original;
  recent_ = *(after - 1);
  return recent_.copy + (address - recent_.start);
}

}  // namespace moonstate::detail
