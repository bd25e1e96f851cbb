#pragma once

#include <bit>
#include <cstdint>

namespace moonstate::detail {

namespace lua54 {
struct Function;
}
/// The code that all closures of one `function ... end` share.
using Prototype = lua54::Function;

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

  static Raw of_tagged(std::uint64_t bits, std::uint8_t tag) {
    return {bits, (tag & 15) == 0 ? nil : static_cast<Type>(tag)};
  }

  bool is_string() const { return type == short_string || type == long_string; }
  bool is_collectable() const { return (type & 64) != 0; }
  /// Whether it is known by its identity.
  bool is_object() const {
    return is_collectable() ? !is_string() : type == light_function || type == light_userdata;
  }
  const void* address() const { return std::bit_cast<const void*>(static_cast<std::uintptr_t>(bits)); }
};

struct RawField {
  Raw key;
  Raw value;
};

}  // namespace moonstate::detail
