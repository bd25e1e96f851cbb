#pragma once

#include <moonstate/detail/signature.hpp>
#include <span>

struct lua_State;

// How Bindings turn C++ callables into checked Lua functions. Nothing here is API.
namespace moonstate::detail {

/// A value on the stack, which has been checked against its Parameter.
struct Argument {
  union {
    std::int64_t integer;
    double number;
    void* object;
  };
  int index;
  /// That of the argument which it is, or is in.
  std::uint8_t position;
  bool is_nil;
};

inline constexpr std::size_t most_parameters = 64;

/// One call of a bound function. No member raises a Lua error.
struct Call {
  lua_State* L;
  std::string_view name;
  const Argument* arguments;
  int result_count = 0;
  /// A sole result that takes memory, an object or a short text, is pushed once the host's code has been
  /// left.
  std::span<char> pending_text = {};
  enum class Pending { nothing, text, object } pending = Pending::nothing;

  [[noreturn]] void refuse(const Argument& argument, const Error& cause) const;
  std::string_view text(int index) const;
  nlohmann::json data(int index) const;
  Handle handle(int index) const;
  Value value(int index) const;
  /// For a list, the key is empty.
  void for_each_item(const Argument& argument, const Parameter& container,
                     const std::function<void(std::string_view key, const Argument& item)>& visit) const;

  void push_nil();
  void push_boolean(bool value);
  void push_integer(std::int64_t value);
  void push_number(double value);
  void push_text(std::string_view text, bool is_sole);
  void push_object(const Parameter& result, std::shared_ptr<void> object, bool is_sole);
  void push_pointer(const Parameter& result, const void* address);
  void push_value(const Value& value);
  void push_table();
  /// These move the value on top into the table below it.
  void set_item(std::size_t position);
  void set_field(std::string_view key);
};

struct Overload {
  std::vector<Parameter> parameters;
  std::vector<Parameter> results;
  std::vector<std::string> names;
  std::function<void(const Overload&, Call&)> invoke;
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

  /// A type as which its objects can be used.
  struct Base {
    std::type_index type;
    std::function<void*(void*)> cast;
  };
  std::vector<Base> bases;

  /// For the objects that the engine owns.
  std::type_index pointer_type = typeid(void);
  std::function<nlohmann::json(const void*)> id_of;
  std::function<void*(const nlohmann::json&)> find;
  /// Where it is set, objects for which it gives the same text are one to scripts.
  std::function<std::string(const void*)> identity;
};

/// By name first. Under MinGW, `type_index`'s own order is not transitive where some types are local to a
/// file.
struct TypeOrder {
  bool operator()(std::type_index a, std::type_index b) const {
    const int by_name = std::string_view(a.name()).compare(b.name());
    return by_name == 0 ? a < b : by_name < 0;
  }
};
using Types = std::map<std::type_index, TypeBinding, TypeOrder>;

template <typename T>
decltype(auto) argument(Call& call, const Parameter& parameter, const Argument& given) {
  using enum Parameter::Kind;
  if constexpr (is_a<T, std::optional>) {
    return given.is_nil ? T() : T(argument<typename T::value_type>(call, parameter, given));
  } else if constexpr (kind_of<T>() == boolean || kind_of<T>() == integer) {
    return static_cast<T>(given.integer);
  } else if constexpr (kind_of<T>() == number) {
    return static_cast<T>(given.number);
  } else if constexpr (std::is_same_v<T, const char*>) {
    return call.text(given.index).data();
  } else if constexpr (kind_of<T>() == string) {
    return T(call.text(given.index));
  } else if constexpr (kind_of<T>() == data) {
    try {
      return from_data<T>(call.data(given.index));
    } catch (const Error& error) {
      call.refuse(given, error);
    }
  } else if constexpr (kind_of<T>() == list || kind_of<T>() == map) {
    T all;
    call.for_each_item(given, parameter, [&]([[maybe_unused]] std::string_view key, const Argument& item) {
      if constexpr (kind_of<T>() == list) {
        all.push_back(argument<typename T::value_type>(call, parameter.inner[0], item));
      } else {
        all.emplace(key, argument<typename T::mapped_type>(call, parameter.inner[0], item));
      }
    });
    return all;
  } else if constexpr (kind_of<T>() == handle) {
    return call.handle(given.index);
  } else if constexpr (kind_of<T>() == any) {
    return call.value(given.index);
  } else if constexpr (kind_of<T>() == pointer) {
    // A host may have bound the pointer's own type, whose objects are then pointers.
    if (parameter.kind == object) return T(*static_cast<T*>(given.object));
    return static_cast<T>(given.object);
  } else {
    return *static_cast<T*>(given.object);
  }
}

template <typename T>
void give(Call& call, const Parameter& result, T value, bool is_sole = false) {
  using enum Parameter::Kind;
  if constexpr (is_a<T, std::optional>) {
    if (!value) return call.push_nil();
    give(call, result, std::move(*value), is_sole);
  } else if constexpr (kind_of<T>() == boolean) {
    call.push_boolean(value);
  } else if constexpr (kind_of<T>() == integer) {
    call.push_integer(to_integer(value));
  } else if constexpr (kind_of<T>() == number) {
    call.push_number(static_cast<double>(value));
  } else if constexpr (kind_of<T>() == string) {
    call.push_text(value, is_sole);
  } else if constexpr (kind_of<T>() == data) {
    call.push_value(to_data(std::move(value)));
  } else if constexpr (kind_of<T>() == list) {
    call.push_table();
    for (std::size_t i = 0; i < value.size(); call.set_item(++i))
      give(call, result.inner[0], std::move(value[i]));
  } else if constexpr (kind_of<T>() == map) {
    call.push_table();
    for (auto& [key, item] : value) {
      give(call, result.inner[0], std::move(item));
      call.set_field(key);
    }
  } else if constexpr (kind_of<T>() == handle || kind_of<T>() == any) {
    call.push_value(std::move(value));
  } else {
    if constexpr (kind_of<T>() == pointer) {
      if (result.kind == pointer) return call.push_pointer(result, value);
    }
    call.push_object(result, std::make_shared<T>(std::move(value)), is_sole);
  }
}

/// `next` is the first of the overload's `results` that is still to come.
template <typename T>
void give_results(Call& call, const Parameter*& next, T value, bool is_sole) {
  if constexpr (is_several<T>) {
    std::apply([&](auto&... parts) { (give_results(call, next, std::move(parts), false), ...); }, value);
  } else if constexpr (is_a<T, std::optional>) {
    if (value) return give_results(call, next, std::move(*value), is_sole);
    call.push_nil();
    if constexpr (is_several<typename T::value_type>) {
      std::vector<Parameter> skipped;
      add_results<T>(skipped);
      next += skipped.size();
    } else {
      ++next;
    }
  } else {
    give(call, *next++, std::move(value), is_sole);
  }
}

template <typename R, typename... Args, typename F, std::size_t... I>
void invoke(F& callable, [[maybe_unused]] const Overload& overload, [[maybe_unused]] Call& call,
            std::index_sequence<I...>) {
  const auto run = [&]() -> R {
    return std::invoke(callable,
                       argument<std::decay_t<Args>>(call, overload.parameters[I], call.arguments[I])...);
  };
  if constexpr (std::is_void_v<R>) {
    run();
  } else {
    const Parameter* next = overload.results.data();
    give_results<std::decay_t<R>>(call, next, run(), true);
  }
}

template <typename F, typename R, typename... Args>
Overload overload_with(F callable, std::vector<std::string> names,
                       const std::function<R(Args...)>* /*signature*/) {
  static_assert(sizeof...(Args) <= most_parameters);
  static_assert(!std::is_lvalue_reference_v<R> || std::is_const_v<std::remove_reference_t<R>> ||
                    kind_of<std::decay_t<R>>() != Parameter::Kind::object,
                "scripts would change only a copy: return the object by value, or a pointer to it");
  std::vector<Parameter> results;
  add_results<std::decay_t<R>>(results);
  return {{parameter_of<std::decay_t<Args>>()...},
          std::move(results),
          std::move(names),
          [callable = std::move(callable)](const Overload& overload, Call& call) mutable {
            detail::invoke<R, Args...>(callable, overload, call, std::index_sequence_for<Args...>());
          }};
}

template <typename Self = void, typename F>
Overload overload_of(F callable, std::vector<std::string> names) {
  const decltype(signature_of<Self>(std::move(callable)))* signature = nullptr;
  return overload_with(std::move(callable), std::move(names), signature);
}

}  // namespace moonstate::detail
