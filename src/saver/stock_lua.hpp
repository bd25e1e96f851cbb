#pragma once

#include <array>
#include "capture/state_traits.hpp"

namespace moonstate::detail {

/// The functions of Lua's own library that a Saver must recognise, and how those are saved.
struct StockLua {
  lua_CFunction next, find, require, random, randomseed;
  std::vector<Native> natives;
  std::vector<Resumable> resumables;
  /// Those that may give other results in another run.
  std::vector<lua_CFunction> unrepeatable;
  /// `os.clock`, `os.date` and `os.time`.
  std::array<lua_CFunction, 3> clocks;
};

/// Read once, from a state of its own, since an engine may have changed its library.
const StockLua& stock_lua();

}  // namespace moonstate::detail
