#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <map>
#include <moonstate/error.hpp>
#include <nlohmann/json.hpp>
#include <string>
#include <type_traits>
#include <vector>

// C++ values to and from plain data. nlohmann's own conversions cut a number to fit; these refuse it.
// Nothing here is API.
namespace moonstate::detail {

template <typename T, template <typename...> typename Template>
inline constexpr bool is_a = false;
template <template <typename...> typename Template, typename... Args>
inline constexpr bool is_a<Template<Args...>, Template> = true;

template <typename T>
inline constexpr bool is_integer = (std::is_integral_v<T> && !std::is_same_v<T, bool>) || std::is_enum_v<T>;

/// The integers that both Lua and a T can hold.
template <typename T>
struct Range {
  using Integer =
      typename std::conditional_t<std::is_enum_v<T>, std::underlying_type<T>, std::type_identity<T>>::type;
  // The parentheses keep out the macros of windows.h.
  static constexpr std::int64_t least = std::int64_t{(std::numeric_limits<Integer>::min)()};
  static constexpr auto most =
      static_cast<std::int64_t>((std::min<std::uint64_t>)((std::numeric_limits<Integer>::max)(), INT64_MAX));
};

inline bool is_integer_within(const nlohmann::json& data, std::int64_t least, std::int64_t most) {
  if (!data.is_number() || (data.is_number_unsigned() && data.get<std::uint64_t>() > INT64_MAX)) return false;
  if (data.is_number_float()) {
    const double number = data.get<double>();
    if (number != std::floor(number) || number < -0x1p63 || number >= 0x1p63) return false;
  }
  return data.get<std::int64_t>() >= least && data.get<std::int64_t>() <= most;
}

[[noreturn]] inline void refuse_data(const std::string& expected, const nlohmann::json& data) {
  throw Error(expected + " expected, got " + (data.is_number() ? data.dump() : data.type_name()));
}

template <typename T>
T from_data(const nlohmann::json& data) {
  if constexpr (is_a<T, std::vector>) {
    if (!data.is_array()) refuse_data("a list", data);
    T list;
    list.reserve(data.size());
    for (const nlohmann::json& item : data) list.push_back(from_data<typename T::value_type>(item));
    return list;
  } else if constexpr (is_a<T, std::map>) {
    static_assert(std::is_same_v<typename T::key_type, std::string>, "plain data has only strings as keys");
    // An empty table is an empty array to JSON.
    if (!data.is_object() && !(data.is_array() && data.empty()))
      refuse_data("a table with string keys", data);
    T map;
    for (const auto& field : data.items())
      map.emplace(field.key(), from_data<typename T::mapped_type>(field.value()));
    return map;
  } else if constexpr (is_integer<T>) {
    constexpr std::int64_t least = Range<T>::least;
    constexpr std::int64_t most = Range<T>::most;
    if (!is_integer_within(data, least, most))
      refuse_data("integer from " + std::to_string(least) + " to " + std::to_string(most), data);
    return static_cast<T>(data.get<std::int64_t>());
  } else {
    if (std::is_floating_point_v<T> && !data.is_number()) refuse_data("number", data);
    try {
      return data.get<T>();
    } catch (const nlohmann::json::exception& error) {
      throw Error(error.what());
    }
  }
}

template <typename T>
std::int64_t to_integer(T value) {
  const auto integer = static_cast<std::int64_t>(value);
  if (integer < Range<T>::least)
    throw Error(std::to_string(static_cast<std::uint64_t>(value)) +
                " is too large for a Lua integer; cast it to std::int64_t to keep its bits");
  return integer;
}

template <typename T>
nlohmann::json to_data(T value) {
  if constexpr (is_a<T, std::vector>) {
    nlohmann::json::array_t list;
    list.reserve(value.size());
    for (auto&& item : value) list.push_back(to_data<typename T::value_type>(std::move(item)));
    return list;
  } else if constexpr (is_a<T, std::map>) {
    static_assert(std::is_same_v<typename T::key_type, std::string>, "plain data has only strings as keys");
    nlohmann::json::object_t map;
    for (auto& [key, item] : value) map.emplace(key, to_data(std::move(item)));
    return map;
  } else if constexpr (is_integer<T>) {
    return to_integer(value);
  } else {
    return value;
  }
}

}  // namespace moonstate::detail
