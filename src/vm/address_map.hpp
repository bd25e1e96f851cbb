#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <unordered_map>

namespace moonstate::detail {

/// A number for each Lua object, by its address; 0 at first. Neighbours in memory are neighbours here, so a
/// walk misses the cache far less than with a hash table.
template <typename Number>
class AddressMap {
 public:
  Number& operator[](std::uint64_t address) {
    const std::uint64_t number = address >> page_bits;
    Recent& recent = recent_[number % recent_.size()];
    if (recent.number != number) recent = {number, &page_of(number)};
    return (*recent.page)[(address >> grain_bits) % std::tuple_size_v<Page>];
  }

 private:
  /// The smallest object, an empty string, is longer than three words, so no two start within four.
  static constexpr int grain_bits = sizeof(void*) >= 8 ? 5 : 4;
  static constexpr int page_bits = 16;
  using Page = std::array<Number, 1 << (page_bits - grain_bits)>;
  struct Recent {
    std::uint64_t number = ~std::uint64_t{0};
    Page* page = nullptr;
  };

  [[gnu::noinline]] Page& page_of(std::uint64_t number) {
    std::unique_ptr<Page>& page = pages_[number];
    if (!page) page = std::make_unique<Page>();
    return *page;
  }

  std::unordered_map<std::uint64_t, std::unique_ptr<Page>> pages_;
  std::array<Recent, 2048> recent_;
};

}  // namespace moonstate::detail
