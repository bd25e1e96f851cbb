#pragma once

#include "capture/state_traits.hpp"

namespace moonstate::detail {

/// The functions of Lua's own library that a Saver must recognise, and what it tells `persist` of them.
struct StockLua {
  lua_CFunction next, find, require, random, randomseed;
  std::vector<Native> natives;
  std::vector<Resumable> resumables;
};

/// Read once, from a state of its own, since an engine may have changed its library.
const StockLua& stock_lua();

}  // namespace moonstate::detail
