#pragma once

#include <bit>
#include <cstdint>
#include <string_view>
#include <vector>

#include "vm/layout/collector_pause.hpp"
#include "vm/protect.hpp"

namespace moonstate::detail {

/// A Lua value held outside Lua. It keeps nothing alive.
struct Raw {
  /// Numbered as Lua tags its values.
  enum Type : std::uint8_t {
    nil = 0,
    falsehood = 1,
    truth = 17,
    light_userdata = 2,
    integer = 3,
    number = 19,
    light_function = 22,
    short_string = 68,
    long_string = 84,
    table = 69,
    lua_function = 70,
    c_closure = 102,
    userdata = 71,
    thread = 72,
  };

  std::uint64_t bits = 0;
  Type type = nil;

  bool is_string() const { return type == short_string || type == long_string; }
  bool is_collectable() const { return (type & 64) != 0; }
  const void* address() const { return std::bit_cast<const void*>(static_cast<std::uintptr_t>(bits)); }
};

struct RawField {
  Raw key;
  Raw value;
};

/// Reads a state's objects without running its code: straight from memory where the layout is known, and
/// through the public API where it is not. Use it in protected calls, while the collector is stopped.
class Inspector {
 public:
  explicit Inspector(lua_State* L);

  bool is_direct() const { return direct_; }
  /// Works on the stack of another thread of the same state from now on, and forgets what it has read.
  void move_to(lua_State* L);
  void release() { seen_.release(); }
  Raw at(int index);
  void push(Raw value);
  std::string_view text(Raw string);
  Raw metatable(Raw table);
  /// Splits a table into its items, 1..n up to the first nil, and its other fields in no order.
  void read(Raw table, std::vector<Raw>& items, std::vector<RawField>& fields);
  /// Hints that a table will be read soon: first its header, and later what that points to.
  void prefetch(Raw object, bool contents) const;
  /// The address that the allocator gave for an object; null if it has none, or it cannot be known.
  const void* block(Raw object) const;

 private:
  void read_through_api(Raw table, std::vector<Raw>& items, std::vector<RawField>& fields);

  lua_State* L_;
  bool direct_;
  /// Without the layout, the way back from an address to its object.
  ScratchTable seen_;
};

/// As `Inspector::block`, for a value on the stack.
const void* block_at(lua_State* L, int index);

/// The n of a table whose only keys are 1..n; -1 for any other. Never raises.
lua_Integer sequence_length(lua_State* L, int index);

/// Pushes in turn, for `visit` to pop, each userdata whose finalizer has yet to run. Needs the layout.
void for_each_finalizable(lua_State* L, void (*visit)(lua_State*, void*), void* context);

}  // namespace moonstate::detail
