#pragma once

#include <moonstate/limits.hpp>

#include "vm/heap.hpp"
#include "vm/protect.hpp"

namespace moonstate::detail {

/// A fresh lua_State on its own heap, under the limits on memory and instructions.
class Vm {
 public:
  Vm(const Limits& limits, void* owner);
  Vm(const Vm&) = delete;
  Vm& operator=(const Vm&) = delete;
  ~Vm() { close(); }

  static Vm& of(lua_State* L) {
    void* heap = nullptr;
    lua_getallocf(L, &heap);
    return *static_cast<OwnedHeap*>(static_cast<Heap*>(heap))->vm;
  }

  lua_State* main() const { return L_; }
  Heap& heap() { return heap_; }
  void* owner() const { return owner_; }
  /// Runs the finalizers that are left.
  void close();

  void renew_budget() { spent_ = 0; }
  /// While true, whatever catches an error must throw it on.
  bool is_over_budget() const { return budget_ != 0 && spent_ > budget_; }

 private:
  struct OwnedHeap : Heap {
    Vm* vm = nullptr;
  };

  static void count_instructions(lua_State* L, lua_Debug* event);

  OwnedHeap heap_;
  void* owner_;
  std::uint64_t budget_;
  std::uint64_t spent_ = 0;
  lua_State* L_ = nullptr;
};

}  // namespace moonstate::detail
