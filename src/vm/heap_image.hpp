#pragma once

#include <vector>

#include <atomic>

#include "vm/heap.hpp"

namespace moonstate::detail {

/// An exact copy of a heap at rest. It shares with an earlier image every page that has not changed.
class HeapImage {
 public:
  /// The bytes that a family of images holds.
  using Tally = std::shared_ptr<std::atomic<std::size_t>>;
  static Tally new_tally() { return std::make_shared<Tally::element_type>(0); }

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

  /// Calls `work(chunk, run)` for each run of each chunk, on two threads if they are many.
  template <typename Work>
  void for_each_run(Work work) const;

  Tally tally_;
  std::size_t own_size_ = 0;
  Heap::Records records_;
  std::vector<ChunkImage> chunks_;
};

}  // namespace moonstate::detail
