#include "vm/vm.hpp"

#include <algorithm>
#include <moonstate/error.hpp>

namespace moonstate::detail {

Vm::Vm(const Limits& limits, void* owner) : owner_(owner), budget_(limits.instructions) {
  heap_.vm = this;
  heap_.set_limit(limits.lua_bytes);
  L_ = lua_newstate(Heap::allocate, static_cast<Heap*>(&heap_));
  if (L_ == nullptr) throw Error("not enough memory");
  constexpr std::uint64_t instructions_between_counts = 1000;
  // Coroutines inherit the hook.
  if (budget_ != 0)
    lua_sethook(L_, count_instructions, LUA_MASKCOUNT,
                static_cast<int>(std::min(budget_, instructions_between_counts)));
}

void Vm::close() {
  if (L_ != nullptr) lua_close(L_);
  L_ = nullptr;
}

void Vm::count_instructions(lua_State* L, lua_Debug* /*event*/) {
  Vm& vm = of(L);
  vm.spent_ += static_cast<std::uint64_t>(lua_gethookcount(L));
  if (!vm.is_over_budget()) return;
  luaL_where(L, 0);
  lua_pushfstring(L, "%sthe budget of %I instructions ran out", lua_tostring(L, -1),
                  static_cast<lua_Integer>(vm.budget_));
  lua_error(L);
}

}  // namespace moonstate::detail
