#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <moonstate/value.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

// What a C++ callable takes and gives, in Lua's terms. Nothing here is API.
namespace moonstate::detail {

struct TypeBinding;

struct Parameter {
  enum class Kind { boolean, integer, number, string, data, handle, object, any, pointer, list, map };
  Kind kind = Kind::any;
  bool is_optional = false;
  std::type_index type = typeid(void);
  std::int64_t least = 0;
  std::int64_t most = 0;
  /// What a pointer points to, or what a list or a map holds.
  std::vector<Parameter> inner;
  /// The binding of `type`, in a Game's own copy of the Bindings.
  const std::pair<const std::type_index, TypeBinding>* bound = nullptr;
};

template <typename T>
constexpr Parameter::Kind kind_of();

/// Whether a container of these is plain data. A type that converts to or from JSON is, even if it is bound.
template <typename T>
constexpr bool is_plain() {
  if constexpr (kind_of<T>() <= Parameter::Kind::data && !is_a<T, std::optional>) {
    return true;
  } else if constexpr (kind_of<T>() == Parameter::Kind::object || is_a<T, std::optional>) {
    return std::is_constructible_v<nlohmann::json, T> || requires(const nlohmann::json& data) {
      data.get<T>();
    };
  } else {
    return false;
  }
}

template <typename T>
constexpr Parameter::Kind kind_of() {
  using enum Parameter::Kind;
  if constexpr (is_a<T, std::vector>) return is_plain<typename T::value_type>() ? data : list;
  if constexpr (is_a<T, std::map>) return is_plain<typename T::mapped_type>() ? data : map;
  if (std::is_same_v<T, bool>) return boolean;
  if (std::is_null_pointer_v<T> || std::is_same_v<T, nlohmann::json>) return data;
  if (is_integer<T>) return integer;
  if (std::is_floating_point_v<T>) return number;
  if (std::is_convertible_v<T, std::string_view>) return string;
  if (std::is_same_v<T, Handle>) return handle;
  if (std::is_pointer_v<T>) return pointer;
  return std::is_same_v<T, Value> ? any : object;
}

template <typename T>
Parameter parameter_of() {
  using enum Parameter::Kind;
  Parameter parameter{kind_of<T>(), false, typeid(T), 0, 0, {}};
  if constexpr (is_a<T, std::optional>) {
    parameter = parameter_of<typename T::value_type>();
    parameter.is_optional = true;
  } else if constexpr (is_integer<T>) {
    parameter.least = Range<T>::least;
    parameter.most = Range<T>::most;
  } else if constexpr (kind_of<T>() == pointer) {
    // Only a type that is complete has a `typeid`.
    if constexpr (requires { sizeof(std::remove_pointer_t<T>); })
      parameter.inner.push_back({object, false, typeid(std::remove_pointer_t<T>), 0, 0, {}});
  } else if constexpr (kind_of<T>() == list) {
    parameter.inner.push_back(parameter_of<typename T::value_type>());
  } else if constexpr (kind_of<T>() == map) {
    static_assert(std::is_same_v<typename T::key_type, std::string>, "a map's keys must be strings");
    parameter.inner.push_back(parameter_of<typename T::mapped_type>());
  }
  return parameter;
}

template <typename T>
inline constexpr bool is_several = is_a<T, std::tuple> || is_a<T, std::pair>;

template <typename T>
void add_results(std::vector<Parameter>& results, bool is_optional = false) {
  if constexpr (is_several<T>) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (add_results<std::decay_t<std::tuple_element_t<I, T>>>(results, is_optional), ...);
    }
    (std::make_index_sequence<std::tuple_size_v<T>>());
  } else if constexpr (is_a<T, std::optional>) {
    add_results<typename T::value_type>(results, true);
  } else if constexpr (!std::is_void_v<T>) {
    results.emplace_back(parameter_of<T>()).is_optional = is_optional;
  }
}

/// Only its type counts. A member function takes a `Self` first, if that is derived from its class.
template <typename Self, typename F>
auto signature_of(F callable) -> decltype(std::function(std::move(callable)));

template <typename Self, typename T>
using SelfOr = std::conditional_t<std::is_base_of_v<T, Self>, Self, T>;

template <typename Self, typename R, typename T, typename... Args, bool Safe>
std::function<R(SelfOr<Self, T>&, Args...)> signature_of(R (T::*method)(Args...) noexcept(Safe));

template <typename Self, typename R, typename T, typename... Args, bool Safe>
std::function<R(const SelfOr<Self, T>&, Args...)> signature_of(R (T::*method)(Args...) const noexcept(Safe));

}  // namespace moonstate::detail
