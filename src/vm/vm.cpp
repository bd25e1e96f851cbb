#include "vm/vm.hpp"

#include <algorithm>
#include <moonstate/error.hpp>
#include <utility>

namespace moonstate::detail {

namespace {

const char adopted_key = 0;

void* allocate_for_host(void* heap, void* block, std::size_t old_size, std::size_t new_size) {
  void* fresh = Heap::allocate(heap, block, old_size, new_size);
  // The first block, which is the state itself, goes last.
  if (static_cast<Heap*>(heap)->in_use() == 0) delete static_cast<Heap*>(heap);
  return fresh;
}

}  // namespace

lua_State* Vm::new_host_state() {
  Heap* heap = new (std::nothrow) Heap;
  return heap == nullptr ? nullptr : lua_newstate(allocate_for_host, heap);
}

Vm::Vm(lua_State* hosts, void* owner) : owner_(owner), is_adopted_(true) {
  void* heap = nullptr;
  const bool is_ours = lua_getallocf(hosts, &heap) == allocate_for_host;
  if (is_ours) used_heap_ = static_cast<Heap*>(heap);
  stamps_ = Stamps(is_ours ? used_heap_ : nullptr);
  protect(hosts, [this](lua_State* L) {
    lua_pushlightuserdata(L, this);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &adopted_key);
    lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
    L_ = lua_tothread(L, -1);
  });
}

Vm* Vm::find_adopted(lua_State* L) {
  if (lua_checkstack(L, 1) == 0) return nullptr;
  lua_rawgetp(L, LUA_REGISTRYINDEX, &adopted_key);
  Vm* vm = static_cast<Vm*>(lua_touserdata(L, -1));
  lua_pop(L, 1);
  return vm;
}

void Vm::disown() {
  lua_State* L = std::exchange(L_, nullptr);
  if (L == nullptr || find_adopted(L) != this) return;
  lua_pushnil(L);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &adopted_key);
}

Vm::Vm(const Limits& limits, void* owner) : owner_(owner), budget_(limits.instructions) {
  heap_.vm = this;
  heap_.set_limit(limits.lua_bytes);
  L_ = lua_newstate(Heap::allocate, static_cast<Heap*>(&heap_));
  if (L_ == nullptr) throw Error("not enough memory");
  // Coroutines inherit the hook.
  if (budget_ != 0) lua_sethook(L_, count_instructions, LUA_MASKCOUNT, hook_count());
}

void Vm::close() {
  if (is_adopted_) return disown();
  if (L_ != nullptr) lua_close(L_);
  L_ = nullptr;
}

void Vm::count_instructions(lua_State* L, lua_Debug* /*event*/) {
  Vm& vm = of(L);
  vm.spent_ += static_cast<std::uint64_t>(lua_gethookcount(L));
  if (!is_over_budget(L)) return;
  luaL_where(L, 0);
  lua_pushfstring(L, "%sthe budget of %I instructions ran out", lua_tostring(L, -1),
                  static_cast<lua_Integer>(vm.budget_));
  lua_error(L);
}

}  // namespace moonstate::detail
