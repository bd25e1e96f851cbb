#pragma once

#include <algorithm>
#include <moonstate/limits.hpp>

#include "vm/layout/stamps.hpp"
#include "vm/protect.hpp"

namespace moonstate::detail {

/// A fresh lua_State on its own heap, under the limits on memory and instructions; or a host's own.
class Vm {
 public:
  Vm(const Limits& limits, void* owner);
  /// The host closes it, and must `disown` it by then.
  Vm(lua_State* hosts, void* owner);
  Vm(const Vm&) = delete;
  Vm& operator=(const Vm&) = delete;
  ~Vm() { close(); }

  /// Null for a host's state that has none. Never raises.
  static Vm* find(lua_State* L) {
    void* heap = nullptr;
    if (lua_getallocf(L, &heap) != Heap::allocate) return find_adopted(L);
    return static_cast<OwnedHeap*>(static_cast<Heap*>(heap))->vm;
  }
  static Vm& of(lua_State* L) {
    Vm* vm = find(L);
    if (vm == nullptr) luaL_error(L, "the state is closing, and its Saver is gone");
    return *vm;  // NOLINT(*NullDereference,*UndefReturn): luaL_error does not return.
  }

  /// A state on a Heap for a host to own. The heap goes when it is closed.
  static lua_State* new_host_state();

  lua_State* main() const { return L_; }
  bool is_adopted() const { return is_adopted_; }
  /// Never raises.
  void disown();
  /// An empty one where the allocator is the host's.
  Heap& heap() { return *used_heap_; }
  Stamps& stamps() { return stamps_; }
  void* owner() const { return owner_; }
  /// Runs the finalizers that are left.
  void close();

  void renew_budget() { spent_ = 0; }
  /// The hook that keeps the budget, and how many instructions it lets pass between calls; 0 if there is
  /// none.
  static void count_instructions(lua_State* L, lua_Debug* event);
  int hook_count() const { return static_cast<int>(std::min<std::uint64_t>(budget_, 1000)); }
  /// While true, whatever catches an error must throw it on.
  static bool is_over_budget(lua_State* L) {
    const Vm* vm = find(L);
    return vm != nullptr && vm->budget_ != 0 && vm->spent_ > vm->budget_;
  }

 private:
  struct OwnedHeap : Heap {
    Vm* vm = nullptr;
  };

  static Vm* find_adopted(lua_State* L);

  OwnedHeap heap_;
  Heap* used_heap_ = &heap_;
  Stamps stamps_{&heap_};
  void* owner_;
  bool is_adopted_ = false;
  std::uint64_t budget_ = 0;
  std::uint64_t spent_ = 0;
  lua_State* L_ = nullptr;
};

}  // namespace moonstate::detail
