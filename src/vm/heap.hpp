#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <memory>

namespace moonstate::detail {

/// A number in front of each table, function, upvalue, coroutine and userdata, by which objects are ordered.
///
/// They count up from 1 while the base is built, and from `first_of_play` after that. When boot ends, what it
/// left is stamped again in between, by its rank in the baseline.
struct Stamp {
  static constexpr std::uint64_t end_of_base = std::uint64_t{1} << 40;
  static constexpr std::uint64_t first_of_play = std::uint64_t{1} << 60;
  /// On a host's allocator, it is not known when an object with a finalizer was made. Those count as
  /// youngest.
  static constexpr std::uint64_t finalizable = std::uint64_t{1} << 61;

  static constexpr std::uint64_t of_rank(std::uint64_t rank) { return end_of_base + rank; }
  /// 0 for an object that is not in the baseline.
  static constexpr std::uint64_t rank(std::uint64_t stamp) {
    return stamp > end_of_base && stamp < first_of_play ? stamp - end_of_base : 0;
  }
};

/// The memory of one lua_State. Its chunks never move and its free lists lie inside them, so while no call
/// into the state is active, a copy of the chunks and of `Records` is an exact checkpoint.
class Heap {
 public:
  struct Chunk {
    std::shared_ptr<std::byte> memory;
    std::size_t size = 0;
  };
  struct Records {
    std::array<std::byte*, 61> free_lists{};
    std::byte* unused = nullptr;
    std::byte* unused_end = nullptr;
    std::size_t next_chunk_size = std::size_t{1} << 16;
    std::size_t in_use = 0;
    std::uint64_t last_stamp = 0;
  };

  /// For tests: while set, an allocation fails whenever it returns true.
  static inline bool (*refuses)() = nullptr;

  Heap() = default;
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;
  ~Heap() { expose_free_blocks(true); }

  /// A lua_Alloc.
  static void* allocate(void* heap, void* block, std::size_t old_size, std::size_t new_size) noexcept;

  static std::uint64_t stamp_of(const void* block) {
    std::uint64_t stamp = 0;
    std::memcpy(&stamp, static_cast<const std::byte*>(block) - sizeof stamp, sizeof stamp);
    return stamp;
  }
  static void set_stamp(const void* block, std::uint64_t stamp) {
    std::memcpy(static_cast<std::byte*>(const_cast<void*>(block)) - sizeof stamp, &stamp, sizeof stamp);
  }
  std::uint64_t last_stamp() const { return records_.last_stamp; }
  void skip_stamps_to(std::uint64_t stamp) { records_.last_stamp = stamp; }

  /// It changes whenever the heap may have got new code.
  std::uint64_t code_version() const { return code_version_; }
  std::size_t in_use() const { return records_.in_use; }
  std::size_t limit() const { return limit_; }
  /// 0 for none.
  void set_limit(std::size_t bytes) { limit_ = bytes; }

  /// Calls `visit(start, used_size)` in order of address. Free blocks can be read until
  /// `expose_free_blocks(false)`.
  template <typename Visit>
  void for_each_chunk(Visit visit) const {
    expose_free_blocks(true);
    for (const auto& [start, chunk] : chunks_) visit(start, used_size(chunk));
  }
  /// Under the address sanitizer, free memory is poisoned but for while the heap is copied.
  void expose_free_blocks(bool exposed) const;

 private:
  friend class HeapImage;

  std::size_t used_size(const Chunk& chunk) const {
    const bool is_current = chunk.memory.get() + chunk.size == records_.unused_end;
    return is_current ? static_cast<std::size_t>(records_.unused - chunk.memory.get()) : chunk.size;
  }
  std::byte* take(std::size_t size);
  void give_back(std::byte* block, std::size_t size);
  std::byte* add_chunk(std::size_t size);

  Records records_;
  std::map<std::byte*, Chunk> chunks_;
  std::size_t limit_ = 0;
  std::uint64_t code_version_ = 0;
};

/// Lifts a heap's limit for the library's own work, which needs room beside the game's data. A load may take
/// several times the limit, so that whatever was saved under it loads under it.
class HeapHeadroom {
 public:
  explicit HeapHeadroom(Heap& heap) : heap_(heap), limit_(heap.limit()) {
    heap.set_limit(limit_ > SIZE_MAX / 8 ? 0 : limit_ * 8);
  }
  HeapHeadroom(const HeapHeadroom&) = delete;
  HeapHeadroom& operator=(const HeapHeadroom&) = delete;
  ~HeapHeadroom() { heap_.set_limit(limit_); }

 private:
  Heap& heap_;
  std::size_t limit_;
};

}  // namespace moonstate::detail
