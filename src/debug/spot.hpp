#pragma once

#include <variant>

#include "realm/inspect/scope.hpp"

namespace moonstate::detail {

/// An object, as it is known in each run of its turns.
struct ObjectId {
  std::uint64_t runtime = 0;
  std::uint64_t stamp = 0;

  static ObjectId of_thread(lua_State* thread);
  friend bool operator==(const ObjectId&, const ObjectId&) = default;
};

/// What a variable held at one moment.
struct Sample {
  /// False while there is no such variable.
  bool is_known = false;
  Raw::Type type = Raw::nil;
  /// For an object, its stamp.
  std::uint64_t bits = 0;
  std::string text = {};

  bool is_object() const { return (type & 15) >= LUA_TTABLE; }
  std::string words() const;
  friend bool operator==(const Sample&, const Sample&) = default;
};

/// A variable, or a field at the end of some keys from one. Reading it runs no script.
class Spot {
 public:
  /// With `follows_path` it goes from the path's first name each time. Otherwise it stays with the table that
  /// holds the value now. Throws Error unless the path leads to a variable or a field.
  static Spot of_path(Scope& scope, const std::string& path, bool follows_path);
  /// For a table and a key, which it pops from the main thread.
  static Spot of_field(Realm& state);

  /// After a rollback.
  void forget_address() {
    address_ = nullptr;
    has_sought_ = false;
  }
  /// `L` is the thread that is running, or null. Returns whether `sample` has changed.
  bool read(std::span<Realm* const> stack, lua_State* L, Sample& sample);
  /// Whether the state that it lies in is on the stack, or may come to be.
  bool has_state(std::span<Realm* const> stack) const { return realm_in(stack) != nullptr; }
  bool is_local() const { return root_ == Root::local; }
  bool is_field() const { return root_ == Root::table; }

  /// Whether to keep its object alive, since nothing says that the game will.
  bool is_anchored = false;

 private:
  enum class Root : std::uint8_t { globals, shared, table, cell, local };
  using Key = std::variant<std::string, Raw>;

  void add_key(lua_State* L, int index);
  void start_at_name(Scope& scope, const std::string& name);
  Realm* realm_in(std::span<Realm* const> stack) const;
  bool push_root(lua_State* L);
  bool push_local(lua_State* L) const;

  Root root_ = Root::table;
  ObjectId object_;
  /// For the globals, the name of their state.
  std::string state_;
  /// For a local: its name, its number, and how many calls its thread has with its own.
  std::string name_;
  int number_ = 0;
  int depth_ = 0;
  std::vector<Key> keys_;
  const void* address_ = nullptr;
  bool has_sought_ = false;
};

}  // namespace moonstate::detail
