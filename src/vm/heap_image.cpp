#include "vm/heap_image.hpp"

#include "base/in_parallel.hpp"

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

template <typename Work>
void HeapImage::for_each_run(Work work) const {
  constexpr std::size_t runs_in_batch = 16;
  std::vector<std::pair<std::size_t, std::size_t>> batches;
  for (std::size_t chunk = 0; chunk < chunks_.size(); ++chunk) {
    for (std::size_t run = 0; run < chunks_[chunk].runs.size(); run += runs_in_batch)
      batches.emplace_back(chunk, run);
  }
  in_parallel(batches.size(), records_.in_use, [&](std::size_t batch) {
    const auto [chunk, first] = batches[batch];
    for (std::size_t run = first; run < std::min(first + runs_in_batch, chunks_[chunk].runs.size()); ++run)
      work(chunk, run);
  });
}

HeapImage::HeapImage(const Heap& heap, const HeapImage* earlier, Tally tally)
    : tally_(std::move(tally)), records_(heap.records_) {
  heap.expose_free_blocks(true);
  chunks_.reserve(heap.chunks_.size());
  std::vector<const ChunkImage*> before;
  std::size_t known = 0;
  for (const auto& [start, chunk] : heap.chunks_) {
    // Both lists are in order of address, and an image keeps its chunks' addresses from being reused.
    while (earlier != nullptr && known < earlier->chunks_.size() &&
           earlier->chunks_[known].chunk.memory.get() < start)
      ++known;
    const bool had = earlier != nullptr && known < earlier->chunks_.size() &&
                     earlier->chunks_[known].chunk.memory.get() == start;
    before.push_back(had ? &earlier->chunks_[known] : nullptr);
    ChunkImage& image = chunks_.emplace_back(ChunkImage{chunk, heap.used_size(chunk), {}});
    image.runs.resize((image.used + run_size - 1) / run_size);
    own_size_ += sizeof image + image.runs.capacity() * sizeof image.runs[0];
  }
  for_each_run([&](std::size_t chunk, std::size_t run) {
    static const std::shared_ptr<const Run> none;
    ChunkImage& image = chunks_[chunk];
    const bool is_known = before[chunk] != nullptr && run < before[chunk]->runs.size();
    image.runs[run] =
        copy_run(image.chunk.memory.get() + run * run_size, std::min(run_size, image.used - run * run_size),
                 is_known ? before[chunk]->runs[run] : none);
  });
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
  for_each_run([&](std::size_t chunk, std::size_t run) {
    const ChunkImage& image = chunks_[chunk];
    for (std::size_t at = run * run_size; at < std::min(image.used, (run + 1) * run_size); at += page_size) {
      const Page& page = *image.runs[run]->pages[at / page_size % pages_in_run];
      std::byte* live = image.chunk.memory.get() + at;
      // Reading is cheaper than writing, and most pages are as they were.
      if (std::memcmp(live, page.bytes.data(), page.size) != 0)
        std::memcpy(live, page.bytes.data(), page.size);
    }
  });
  heap.records_ = records_;
  ++heap.code_version_;
  heap.expose_free_blocks(false);
}

}  // namespace moonstate::detail
