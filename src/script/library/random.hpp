#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

struct lua_State;

namespace moonstate::detail {

/// xoshiro256**, seeded as Lua 5.4 seeds it, so a seed gives the numbers that it gives in plain Lua.
struct Random {
  std::array<std::uint64_t, 4> words{};

  static Random seeded(std::uint64_t first, std::uint64_t second = 0);
  /// Reads a save's `random`. Fails unless it is a state that the generator can be in.
  static Random from_text(std::string_view text);
  std::string to_text() const;
  std::uint64_t next();
};

int math_random(lua_State* L);
int math_randomseed(lua_State* L);

}  // namespace moonstate::detail
