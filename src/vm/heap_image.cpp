#include "vm/heap_image.hpp"

#include <algorithm>

namespace moonstate::detail {
namespace {

/// Small, since play touches objects all over the heap. Whole runs are shared too, so an unchanged stretch
/// costs one pointer.
constexpr std::size_t page_size = 1024;
constexpr std::size_t pages_in_run = 32;
constexpr std::size_t run_size = page_size * pages_in_run;

}  // namespace

struct HeapImage::Page {
  Page(const std::byte* start, std::size_t length, Tally counted) : size(length), tally(std::move(counted)) {
    std::memcpy(bytes.data(), start, size);
    *tally += sizeof(Page);
  }
  Page(const Page&) = delete;
  Page& operator=(const Page&) = delete;
  ~Page() { *tally -= sizeof(Page); }

  std::size_t size;
  Tally tally;
  std::array<std::byte, page_size> bytes;
};

struct HeapImage::Run {
  explicit Run(Tally counted) : tally(std::move(counted)) { *tally += sizeof(Run); }
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run() { *tally -= sizeof(Run); }

  Tally tally;
  std::array<std::shared_ptr<const Page>, pages_in_run> pages;
};

HeapImage::HeapImage(const Heap& heap, const HeapImage* earlier, Tally tally)
    : tally_(std::move(tally)), records_(heap.records_) {
  heap.expose_free_blocks(true);
  chunks_.reserve(heap.chunks_.size());
  std::size_t known = 0;
  for (const auto& [start, chunk] : heap.chunks_) {
    // Both lists are in order of address, and an image keeps its chunks' addresses from being reused.
    while (earlier != nullptr && known < earlier->chunks_.size() &&
           earlier->chunks_[known].chunk.memory.get() < start)
      ++known;
    const bool had = earlier != nullptr && known < earlier->chunks_.size() &&
                     earlier->chunks_[known].chunk.memory.get() == start;
    const bool current = start + chunk.size == records_.unused_end;
    ChunkImage image{chunk, current ? static_cast<std::size_t>(records_.unused - start) : chunk.size, {}};
    image.runs.reserve(image.used / run_size + 1);
    for (std::size_t at = 0, run = 0; at < image.used; at += run_size, ++run) {
      const bool shared = had && run < earlier->chunks_[known].runs.size();
      image.runs.push_back(copy_run(start + at, std::min(run_size, image.used - at),
                                    shared ? earlier->chunks_[known].runs[run] : nullptr));
    }
    own_size_ += sizeof image + image.runs.capacity() * sizeof image.runs[0];
    chunks_.push_back(std::move(image));
  }
  *tally_ += own_size_ += sizeof(HeapImage);
  heap.expose_free_blocks(false);
}

HeapImage::~HeapImage() { *tally_ -= own_size_; }

std::shared_ptr<const HeapImage::Run> HeapImage::copy_run(const std::byte* start, std::size_t size,
                                                          const std::shared_ptr<const Run>& earlier) const {
  std::shared_ptr<Run> changed;
  for (std::size_t at = 0, index = 0; at < size; at += page_size, ++index) {
    const std::size_t length = std::min(page_size, size - at);
    const Page* old = earlier ? earlier->pages[index].get() : nullptr;
    if (old != nullptr && old->size == length && std::memcmp(old->bytes.data(), start + at, length) == 0)
      continue;
    if (!changed) {
      changed = std::make_shared<Run>(tally_);
      if (earlier) changed->pages = earlier->pages;
    }
    changed->pages[index] = std::make_shared<Page>(start + at, length, tally_);
  }
  return changed ? changed : earlier;
}

void HeapImage::restore(Heap& heap) const {
  std::map<std::byte*, Heap::Chunk> chunks;
  for (const ChunkImage& image : chunks_)
    chunks.emplace_hint(chunks.end(), image.chunk.memory.get(), image.chunk);
  heap.expose_free_blocks(true);
  heap.chunks_ = std::move(chunks);
  heap.expose_free_blocks(true);
  for (const ChunkImage& image : chunks_) {
    for (std::size_t at = 0; at < image.used; at += page_size) {
      const Page& page = *image.runs[at / run_size]->pages[at / page_size % pages_in_run];
      std::byte* live = image.chunk.memory.get() + at;
      // Reading is cheaper than writing, and most pages are as they were.
      if (std::memcmp(live, page.bytes.data(), page.size) != 0)
        std::memcpy(live, page.bytes.data(), page.size);
    }
  }
  heap.records_ = records_;
  heap.expose_free_blocks(false);
}

}  // namespace moonstate::detail
