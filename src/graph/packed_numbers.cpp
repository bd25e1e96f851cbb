#include "graph/packed_numbers.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <nlohmann/json.hpp>

#include "base/fail.hpp"

namespace moonstate::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "packed numbers are copied as they lie in memory");

template <typename T>
bool pack_as(const std::vector<double>& numbers, const char* type, nlohmann::json& packed) {
  const auto fits = [](double number) {
    return number >= std::numeric_limits<T>::lowest() && number <= std::numeric_limits<T>::max() &&
           std::bit_cast<std::uint64_t>(static_cast<double>(static_cast<T>(number))) ==
               std::bit_cast<std::uint64_t>(number);
  };
  if (!std::is_same_v<T, double> && !std::ranges::all_of(numbers, fits)) return false;
  std::vector<std::uint8_t> bytes(numbers.size() * sizeof(T));
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const auto narrow = static_cast<T>(numbers[i]);
    std::memcpy(&bytes[i * sizeof(T)], &narrow, sizeof(T));
  }
  packed[type] = nlohmann::json::binary(std::move(bytes));
  return true;
}

template <typename T>
bool unpack_as(const nlohmann::json& packed, const char* type, std::vector<double>& numbers) {
  if (!packed.contains(type) || !packed[type].is_binary()) return false;
  const std::vector<std::uint8_t>& bytes = packed[type].get_binary();
  numbers.resize(bytes.size() / sizeof(T));
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    T narrow{};
    std::memcpy(&narrow, &bytes[i * sizeof(T)], sizeof(T));
    numbers[i] = narrow;
  }
  return bytes.size() % sizeof(T) == 0;
}

}  // namespace

nlohmann::json pack_numbers(const std::vector<double>& numbers) {
  nlohmann::json packed;
  if (!pack_as<std::int8_t>(numbers, "i8", packed) && !pack_as<std::int16_t>(numbers, "i16", packed) &&
      !pack_as<std::int32_t>(numbers, "i32", packed) && !pack_as<float>(numbers, "f32", packed))
    pack_as<double>(numbers, "f64", packed);
  return packed;
}

std::vector<double> unpack_numbers(const nlohmann::json& packed) {
  std::vector<double> numbers;
  if (!unpack_as<std::int8_t>(packed, "i8", numbers) && !unpack_as<std::int16_t>(packed, "i16", numbers) &&
      !unpack_as<std::int32_t>(packed, "i32", numbers) && !unpack_as<float>(packed, "f32", numbers) &&
      !unpack_as<double>(packed, "f64", numbers))
    fail("its numbers are not packed as i8, i16, i32, f32 or f64");
  return numbers;
}

}  // namespace moonstate::detail
