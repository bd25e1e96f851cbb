#include "saver/stock_lua.hpp"

#include <cstring>

#include "plan/closures.hpp"
#include "plan/stand_ins.hpp"
#include "script/library/base_library.hpp"
#include "script/library/traversal.hpp"
#include "script/modules/loading_functions.hpp"
#include "script/tasks/game_module.hpp"

namespace moonstate::detail {
namespace {

/// Lua's own `gmatch` has its subject, its pattern, and a userdata that starts with pointers into them.
void translate_gmatch(const HeapView& heap, std::span<const Raw> own, Graph& graph,
                      std::vector<Datum>& saved) {
  struct {
    const char* from;
    const char* pattern;
    const char* last_end;
    const char* subject;
  } match{};
  std::memcpy(&match, heap.bytes_of(own[2]).data(), sizeof match);
  const std::string_view pattern = heap.text(own[1]);
  saved = {graph.add_string(heap.text(own[0])),
           graph.add_string((pattern.starts_with('^') ? "%" : "") + std::string(pattern)),
           Datum::of_integer(match.from - match.subject + 1),
           Datum::of_integer(match.last_end == nullptr ? -1 : match.last_end - match.subject)};
}

StockLua read_stock_lua() {
  const std::unique_ptr<lua_State, decltype(&lua_close)> state(luaL_newstate(), lua_close);
  if (!state) throw std::bad_alloc();
  protect(state.get(), luaL_openlibs);
  const auto function = [&](const std::string& expression) {
    if (luaL_dostring(state.get(), ("return " + expression).c_str())) throw std::bad_alloc();
    const lua_CFunction found = lua_tocfunction(state.get(), 1);
    lua_settop(state.get(), 0);
    return found;
  };
  // A load makes ours in the place of Lua's, since ours are safe with whatever a save holds.
  return {function("next"),
          function("string.find"),
          function("require"),
          function("math.random"),
          function("math.randomseed"),
          {{"coroutine.wrap", call_wrapped, 1},
           {"coroutine.wrap", function("coroutine.wrap(print)"), 1},
           {"string.gmatch", step_gmatch, 4},
           {"string.gmatch", function("string.gmatch('', '')"), 4, translate_gmatch},
           {missing_native, call_missing, 1}},
          {{function("dofile"), finish_dofile, 1, false, 0},
           {function("pcall"), finish_pcall, 1, true, 0},
           {function("xpcall"), finish_pcall, 3, true, 2},
           {function("pairs"), finish_pairs, 1, false, 0},
           {base_pairs, finish_pairs, 1, false, 0}},
          {function("next"), function("os.clock"), function("os.date"), function("os.time"),
           function("os.getenv")},
          {function("os.clock"), function("os.date"), function("os.time")}};
}

}  // namespace

const StockLua& stock_lua() {
  static const StockLua stock = read_stock_lua();
  return stock;
}

}  // namespace moonstate::detail
