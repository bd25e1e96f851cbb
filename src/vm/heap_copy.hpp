#pragma once

#include <mutex>
#include <vector>

#include "vm/heap.hpp"

namespace moonstate::detail {

/// The memory of copies that are done with. A copy into memory that was never touched is many times slower.
/// Any thread may use it.
class HeapBuffers {
 public:
  using Block = std::unique_ptr<std::byte[]>;  // NOLINT(*-c-arrays)
  struct Buffer {
    Block bytes;
    std::size_t size = 0;
  };

  Buffer take(std::size_t size);
  void give_back(Buffer buffer);
  void release();

 private:
  std::mutex mutex_;
  std::vector<Buffer> idle_;
};

/// A heap's bytes at another address, for a HeapView to read while the state plays on. The pointers in it
/// are those of the original.
class HeapCopy {
 public:
  explicit HeapCopy(const Heap& heap, std::shared_ptr<HeapBuffers> buffers = std::make_shared<HeapBuffers>());
  HeapCopy(const HeapCopy&) = delete;
  HeapCopy& operator=(const HeapCopy&) = delete;
  ~HeapCopy() { buffers_->give_back(std::move(buffer_)); }

  /// Where the copy has what was at this address. What lies outside the heap, such as Lua's one empty hash
  /// part, never changes and stays where it is. One thread at a time may ask.
  const void* translate(const void* original) const {
    const auto address = reinterpret_cast<std::uintptr_t>(original);
    return address - recent_.start < recent_.size ? recent_.copy + (address - recent_.start)
                                                  : search(original);
  }

 private:
  struct Piece {
    std::uintptr_t start = 0;
    std::size_t size = 0;
    std::byte* copy = nullptr;
  };

  const void* search(const void* original) const;

  std::shared_ptr<HeapBuffers> buffers_;
  HeapBuffers::Buffer buffer_;
  /// In order of address.
  std::vector<Piece> pieces_;
  mutable Piece recent_;
};

}  // namespace moonstate::detail
