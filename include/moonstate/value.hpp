#pragma once

#include <memory>
#include <moonstate/detail/data.hpp>
#include <typeindex>
#include <variant>
#include <vector>

struct lua_State;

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

  /// For the C API: the value at an index, in a state of a Game or of a Saver.
  static Handle at(lua_State* L, int index);

  bool is_valid() const;
  /// A copy of a table's own fields, at any depth, less metatables. Throws Error if they are not data.
  nlohmann::json fields() const;
  /// For moonstate's own use.
  const detail::Anchor* anchor() const { return anchor_.get(); }

 private:
  std::shared_ptr<const detail::Anchor> anchor_;
};

/// What passes between the host and scripts: plain data, an object of a host type, or a Handle.
///
/// Data is copied, and JSON null is nil. What a copy would alter reaches the host as a Handle: a function, a
/// coroutine, and a table that holds one, has a metatable, or holds another table twice.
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

  /// An object of a type that the game's Bindings know. Scripts share it with this Value, until a load, a
  /// reload or a transition gives them a copy.
  template <typename T>
  static Value of(T object) {
    return Object{typeid(T), std::make_shared<T>(std::move(object))};
  }

  /// For the C API: pushes it in a state of a Game or of a Saver. It throws, and never raises a Lua error.
  void push(lua_State* L) const;

  bool is_data() const { return content_.index() == 0; }
  bool is_nil() const { return is_data() && json().is_null(); }
  /// Throws Error unless it is plain data.
  const nlohmann::json& json() const {
    if (!is_data()) throw Error("the value is not plain data; `as` can read the fields of a table");
    return std::get<nlohmann::json>(content_);
  }
  /// Plain data, or a Handle's `fields`, as a T. Throws Error unless it converts without loss.
  template <typename T>
  T as() const {
    return handle() ? detail::from_data<T>(handle()->fields()) : detail::from_data<T>(json());
  }
  /// These are null unless the value is of that kind. Use what they point to only while the Value lasts.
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
