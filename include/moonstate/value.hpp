#pragma once

#include <memory>
#include <moonstate/error.hpp>
#include <nlohmann/json.hpp>
#include <type_traits>
#include <typeindex>
#include <variant>
#include <vector>

namespace moonstate {

namespace detail {
struct Anchor;
}

/// A host's reference to a Lua value, such as a callback. It keeps the value alive, and is not saved.
///
/// A load, a reload, the end of its state, or a rollback to before it was made outdates it. Using it is then
/// an Error: it never comes to mean another value.
class Handle {
 public:
  Handle() = default;
  explicit Handle(std::shared_ptr<const detail::Anchor> anchor) : anchor_(std::move(anchor)) {}

  bool is_valid() const;
  /// For moonstate's own use.
  const detail::Anchor* anchor() const { return anchor_.get(); }

 private:
  std::shared_ptr<const detail::Anchor> anchor_;
};

/// What passes between the host and scripts: plain data, an object of a host type, or a Handle.
///
/// Data is copied, and JSON null is nil. A Lua table that is no plain tree, a function and a coroutine reach
/// the host as a Handle.
class Value {
 public:
  struct Object {
    std::type_index type;
    std::shared_ptr<void> pointer;
  };

  Value() = default;
  // NOLINTBEGIN(*-explicit-*,*-reference-overload): arguments read best as `{1, "two", 3.0}`.
  template <typename T>
  requires(!std::is_same_v<std::decay_t<T>, Value> && std::is_constructible_v<nlohmann::json, T>)
      Value(T&& data)
      : content_(std::in_place_type<nlohmann::json>, std::forward<T>(data)) {}
  Value(Handle handle) : content_(std::in_place_type<Handle>, std::move(handle)) {}
  Value(Object object) : content_(std::in_place_type<Object>, std::move(object)) {}
  // NOLINTEND(*-explicit-*,*-reference-overload)

  /// An object of a type that the game's Bindings know. Scripts share it with this Value.
  template <typename T>
  static Value of(T object) {
    return Object{typeid(T), std::make_shared<T>(std::move(object))};
  }

  bool is_data() const { return content_.index() == 0; }
  bool is_nil() const { return is_data() && json().is_null(); }
  /// Throws Error unless it is plain data.
  const nlohmann::json& json() const {
    if (!is_data()) throw Error("the value is not plain data");
    return std::get<nlohmann::json>(content_);
  }
  /// Plain data as a T. Throws Error if it does not convert.
  template <typename T>
  T as() const {
    try {
      return json().get<T>();
    } catch (const nlohmann::json::exception& error) {
      throw Error(error.what());
    }
  }
  /// These are null unless the value is of that kind.
  const Handle* handle() const { return std::get_if<Handle>(&content_); }
  const Object* object() const { return std::get_if<Object>(&content_); }
  template <typename T>
  T* object() const {
    return object() && object()->type == typeid(T) ? static_cast<T*>(object()->pointer.get()) : nullptr;
  }

 private:
  std::variant<nlohmann::json, Object, Handle> content_;
};

using Values = std::vector<Value>;

}  // namespace moonstate
