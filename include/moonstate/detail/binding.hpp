#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <moonstate/value.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

struct lua_State;

// How Bindings turn C++ callables into checked Lua functions. Nothing here is API.
namespace moonstate::detail {

struct Parameter {
  enum class Kind { boolean, integer, number, string, data, handle, object, any };

  Kind kind = Kind::any;
  bool is_optional = false;
  std::type_index type = typeid(void);
  std::int64_t least = 0;
  std::int64_t most = 0;
};

/// The arguments of a call, from 1, which have been checked. No member raises a Lua error.
struct Call {
  lua_State* L;
  Values& results;
  std::string_view name;

  [[noreturn]] void refuse(int index, const Error& cause) const;
  bool is_nil(int index) const;
  bool boolean(int index) const;
  std::int64_t integer(int index) const;
  double number(int index) const;
  std::string_view text(int index) const;
  nlohmann::json data(int index) const;
  Handle handle(int index) const;
  Value value(int index) const;
  void* object(int index) const;
};

struct Overload {
  std::vector<Parameter> parameters;
  std::vector<Parameter> results;
  std::vector<std::string> names;
  std::function<void(const Call&)> invoke;
};
using Overloads = std::vector<Overload>;
using Functions = std::map<std::string, Overloads, std::less<>>;

struct ModuleBinding {
  Functions functions;
  std::map<std::string, nlohmann::json> constants;
};

struct TypeBinding {
  std::string name;
  Functions methods, getters, setters;
  std::function<nlohmann::json(const void*)> save;
  std::function<std::shared_ptr<void>(const nlohmann::json&)> load;
  std::function<std::shared_ptr<void>(const void*)> copy;
  /// Moves the second object into the first.
  std::function<void(void*, void*)> replace;
  std::function<std::size_t(const void*)> weight;
  bool is_self_contained = false;
};

template <typename T>
constexpr Parameter::Kind kind_of() {
  using enum Parameter::Kind;
  if (std::is_same_v<T, bool>) return boolean;
  if (std::is_null_pointer_v<T>) return data;
  if (is_integer<T>) return integer;
  if (std::is_floating_point_v<T>) return number;
  if (std::is_same_v<T, nlohmann::json> || is_a<T, std::vector> || is_a<T, std::map>) return data;
  if (std::is_convertible_v<T, std::string_view>) return string;
  if (std::is_same_v<T, Handle>) return handle;
  return std::is_same_v<T, Value> ? any : object;
}

template <typename T>
Parameter parameter_of() {
  if constexpr (is_a<T, std::optional>) {
    Parameter inner = parameter_of<typename T::value_type>();
    inner.is_optional = true;
    return inner;
  } else if constexpr (is_integer<T>) {
    return {kind_of<T>(), false, typeid(T), Range<T>::least, Range<T>::most};
  } else {
    return {kind_of<T>(), false, typeid(T)};
  }
}

template <typename T>
decltype(auto) argument(const Call& call, int index) {
  using enum Parameter::Kind;
  if constexpr (is_a<T, std::optional>) {
    return call.is_nil(index) ? T() : T(argument<typename T::value_type>(call, index));
  } else if constexpr (kind_of<T>() == boolean) {
    return call.boolean(index);
  } else if constexpr (kind_of<T>() == integer) {
    return static_cast<T>(call.integer(index));
  } else if constexpr (kind_of<T>() == number) {
    return static_cast<T>(call.number(index));
  } else if constexpr (std::is_same_v<T, const char*>) {
    return call.text(index).data();
  } else if constexpr (kind_of<T>() == string) {
    return T(call.text(index));
  } else if constexpr (kind_of<T>() == data) {
    try {
      return from_data<T>(call.data(index));
    } catch (const Error& error) {
      call.refuse(index, error);
    }
  } else if constexpr (kind_of<T>() == handle) {
    return call.handle(index);
  } else if constexpr (kind_of<T>() == any) {
    return call.value(index);
  } else {
    return *static_cast<T*>(call.object(index));
  }
}

template <typename T>
void give(Values& results, T value) {
  if constexpr (is_a<T, std::tuple> || is_a<T, std::pair>) {
    std::apply([&](auto&... parts) { (give(results, std::move(parts)), ...); }, value);
  } else if constexpr (is_a<T, std::optional>) {
    if (value) {
      give(results, std::move(*value));
    } else {
      give(results, Value());
    }
  } else if constexpr (kind_of<T>() == Parameter::Kind::object) {
    results.push_back(Value::of(std::move(value)));
  } else if constexpr (is_integer<T> || kind_of<T>() == Parameter::Kind::data) {
    results.emplace_back(to_data(std::move(value)));
  } else {
    results.emplace_back(std::move(value));
  }
}

template <typename T>
void add_results(std::vector<Parameter>& results, bool is_optional = false) {
  if constexpr (is_a<T, std::tuple> || is_a<T, std::pair>) {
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

template <typename R, typename... Args, std::size_t... I>
void invoke(const std::function<R(Args...)>& function, [[maybe_unused]] const Call& call,
            std::index_sequence<I...>) {
  if constexpr (std::is_void_v<R>) {
    function(argument<std::decay_t<Args>>(call, static_cast<int>(I) + 1)...);
  } else {
    give<std::decay_t<R>>(call.results,
                          function(argument<std::decay_t<Args>>(call, static_cast<int>(I) + 1)...));
  }
}

template <typename R, typename... Args>
Overload overload_of(std::function<R(Args...)> function, std::vector<std::string> names) {
  static_assert(!std::is_lvalue_reference_v<R> || std::is_const_v<std::remove_reference_t<R>> ||
                    kind_of<std::decay_t<R>>() != Parameter::Kind::object,
                "scripts would change only a copy: return the object by value, or return nothing");
  std::vector<Parameter> results;
  add_results<std::decay_t<R>>(results);
  return {{parameter_of<std::decay_t<Args>>()...},
          std::move(results),
          std::move(names),
          [function = std::move(function)](const Call& call) {
            detail::invoke(function, call, std::index_sequence_for<Args...>());
          }};
}

template <typename F>
auto as_function(F callable) {
  return std::function(std::move(callable));
}
template <typename R, typename T, typename... Args, bool Safe>
std::function<R(T&, Args...)> as_function(R (T::*method)(Args...) noexcept(Safe)) {
  return method;
}
template <typename R, typename T, typename... Args, bool Safe>
std::function<R(const T&, Args...)> as_function(R (T::*method)(Args...) const noexcept(Safe)) {
  return method;
}

}  // namespace moonstate::detail
