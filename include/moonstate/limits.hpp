#pragma once

#include <cstddef>
#include <cstdint>

namespace moonstate {

/// The same limits hold when saving and when loading, so whatever saves will load.
struct Limits {
  /// The size of a save's JSON text, before compression. At most 2 GiB.
  std::size_t save_bytes = std::size_t{1} << 30;
  /// How deep the JSON nests, from 32 to 1000. Deeper data is flattened, not refused.
  int nesting = 100;
  /// The Lua memory of each state, less what host objects such as a FastList hold; 0 for no limit.
  std::size_t lua_bytes = 0;
  /// The Lua instructions that a task may run between two waits; 0 for no limit.
  std::uint64_t instructions = 0;
};

}  // namespace moonstate
