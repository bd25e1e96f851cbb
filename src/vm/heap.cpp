#include "vm/heap.hpp"

#include <algorithm>
#include <bit>
#include <moonstate/detail/lua.hpp>
#include <new>

#if defined(__SANITIZE_ADDRESS__)
#define MOONSTATE_POISONS_MEMORY
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define MOONSTATE_POISONS_MEMORY
#endif
#endif
#ifdef MOONSTATE_POISONS_MEMORY
#include <sanitizer/asan_interface.h>
#endif

#include "base/large_memory.hpp"

namespace moonstate::detail {
namespace {

#ifdef MOONSTATE_POISONS_MEMORY
constexpr bool poisons_memory = true;
void poison(const std::byte* start, std::size_t size) { ASAN_POISON_MEMORY_REGION(start, size); }
void unpoison(const std::byte* start, std::size_t size) { ASAN_UNPOISON_MEMORY_REGION(start, size); }
#else
constexpr bool poisons_memory = false;
void poison(const std::byte* /*start*/, std::size_t /*size*/) {}
void unpoison(const std::byte* /*start*/, std::size_t /*size*/) {}
#endif

// Blocks start at multiples of 16, so an address that is 8 further on shows that a stamp stands in front.
constexpr std::size_t grain = 16;
constexpr std::size_t stamp_size = 8;
constexpr std::size_t even_classes = 32;
constexpr std::size_t largest_pooled = std::size_t{1} << 16;
constexpr std::size_t largest_chunk = std::size_t{1} << 22;

/// Sizes go up by 16 to 512, and then in four steps to each doubling.
constexpr std::size_t class_of(std::size_t size) {
  if (size <= even_classes * grain) return (size + grain - 1) / grain;
  const auto power = static_cast<std::size_t>(std::bit_width(size - 1)) - 1;
  return even_classes + (power - 9) * 4 + ((size - 1) >> (power - 2)) - 3;
}

constexpr std::size_t size_of_class(std::size_t index) {
  if (index <= even_classes) return index * grain;
  const std::size_t step = index - even_classes - 1;
  return (5 + step % 4) << (7 + step / 4);
}

static_assert(class_of(largest_pooled) + 1 == Heap::Records().free_lists.size());
static_assert(size_of_class(class_of(513)) == 640 &&
              size_of_class(class_of(largest_pooled)) == largest_pooled);

/// For a new block, Lua gives the type of the object as its old size; LUA_NUMTYPES is an upvalue.
bool is_stamped_type(std::size_t type) { return type >= LUA_TTABLE && type <= LUA_NUMTYPES; }

std::byte* next_free(const std::byte* block) {
  std::byte* next = nullptr;
  std::memcpy(&next, block, sizeof next);
  return next;
}

}  // namespace

void* Heap::allocate(void* heap, void* block, std::size_t old_size, std::size_t new_size) noexcept {
  Heap& self = *static_cast<Heap*>(heap);
  auto* old_block = static_cast<std::byte*>(block);
  const bool stamped = block == nullptr && is_stamped_type(old_size);
  constexpr std::size_t prototype_type = LUA_NUMTYPES + 1;
  if (block == nullptr && old_size == prototype_type) ++self.code_version_;
  if (block == nullptr) old_size = 0;
  std::byte* fresh = nullptr;
  if (new_size != 0) {
    if (new_size > old_size) {
      if (self.limit_ != 0 && self.records_.in_use + (new_size - old_size) > self.limit_) return nullptr;
      if (refuses != nullptr && refuses()) return nullptr;
    }
    fresh = self.take(new_size + (stamped ? stamp_size : 0));
    if (fresh == nullptr) return nullptr;
    if (stamped) set_stamp(fresh += stamp_size, ++self.records_.last_stamp);
    if (block != nullptr) std::memcpy(fresh, block, std::min(old_size, new_size));
  }
  if (block != nullptr) {
    const std::size_t header = reinterpret_cast<std::uintptr_t>(block) % grain;
    self.give_back(old_block - header, old_size + header);
  }
  self.records_.in_use += new_size - old_size;
  return fresh;
}

std::byte* Heap::take(std::size_t size) {
  if (size > largest_pooled) return add_chunk(size);
  const std::size_t index = class_of(size);
  std::byte* block = records_.free_lists[index];
  if (block != nullptr) {
    unpoison(block, std::max(size, sizeof block));
    records_.free_lists[index] = next_free(block);
    return block;
  }
  const std::size_t rounded = size_of_class(index);
  if (static_cast<std::size_t>(records_.unused_end - records_.unused) < rounded) {
    std::byte* chunk = add_chunk(records_.next_chunk_size);
    if (chunk == nullptr) return nullptr;
    poison(chunk, records_.next_chunk_size);
    records_.unused = chunk;
    records_.unused_end = chunk + records_.next_chunk_size;
    records_.next_chunk_size = std::min(records_.next_chunk_size * 2, largest_chunk);
  }
  block = records_.unused;
  records_.unused += rounded;
  unpoison(block, std::max(size, sizeof block));
  return block;
}

void Heap::give_back(std::byte* block, std::size_t size) {
  if (size > largest_pooled) {
    chunks_.erase(block);
    return;
  }
  const std::size_t index = class_of(size);
  std::memcpy(block, &records_.free_lists[index], sizeof(void*));
  records_.free_lists[index] = block;
  poison(block, size_of_class(index));
}

std::byte* Heap::add_chunk(std::size_t size) {
  constexpr std::align_val_t alignment{64};
  auto* memory = static_cast<std::byte*>(::operator new(size, alignment, std::nothrow));
  if (memory == nullptr) return nullptr;
  prefer_huge_pages(memory, size);
  try {
    chunks_.emplace(memory, Chunk{{memory, [](std::byte* old) { ::operator delete(old, alignment); }}, size});
    return memory;
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

void Heap::expose_free_blocks(bool exposed) const {
  if (!poisons_memory) return;
  if (exposed) {
    for (const auto& [start, chunk] : chunks_) unpoison(start, chunk.size);
    return;
  }
  poison(records_.unused, static_cast<std::size_t>(records_.unused_end - records_.unused));
  for (std::size_t index = 0; index < records_.free_lists.size(); ++index) {
    for (const std::byte* block = records_.free_lists[index]; block != nullptr;) {
      const std::byte* next = next_free(block);
      poison(block, size_of_class(index));
      block = next;
    }
  }
}

}  // namespace moonstate::detail
