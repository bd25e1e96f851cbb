#pragma once

#include <vector>

#include "vm/heap.hpp"

namespace moonstate::detail {

/// An exact copy of a heap at rest. It shares with an earlier image every page that has not changed.
class HeapImage {
 public:
  /// The bytes that a family of images holds.
  using Tally = std::shared_ptr<std::size_t>;

  HeapImage(const Heap& heap, const HeapImage* earlier, Tally tally);
  HeapImage(const HeapImage&) = delete;
  HeapImage& operator=(const HeapImage&) = delete;
  ~HeapImage();

  void restore(Heap& heap) const;

 private:
  struct Page;
  struct Run;
  struct ChunkImage {
    Heap::Chunk chunk;
    std::size_t used;
    std::vector<std::shared_ptr<const Run>> runs;
  };

  std::shared_ptr<const Run> copy_run(const std::byte* start, std::size_t size,
                                      const std::shared_ptr<const Run>& earlier) const;

  Tally tally_;
  std::size_t own_size_ = 0;
  Heap::Records records_;
  std::vector<ChunkImage> chunks_;
};

}  // namespace moonstate::detail
