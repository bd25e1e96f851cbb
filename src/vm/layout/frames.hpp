#pragma once

#include <moonstate/detail/lua.hpp>
#include <span>

#include "vm/layout/call_site.hpp"

// Building closures and suspended coroutines. All of it needs the layout and a stopped collector.
namespace moonstate::detail {

/// A frame whose values are on the thread's stack already. That of a vararg function is the function, a nil
/// for each parameter, the varargs, then the function again and its registers.
struct StackedFrame {
  int function_slot = 0;
  bool was_tail_called = false;
  /// For a Lua function.
  const CallSite* site = nullptr;
  int at = 0;
  int vararg_count = 0;
  bool negates_result = false;
  int result_count = 0;
  /// For a C function that called the next. `handler` is an index in its own stack, or 0.
  lua_KFunction continuation = nullptr;
  lua_KContext context = 0;
  int results_wanted = LUA_MULTRET;
  bool is_protected = false;
  int handler = 0;
  /// For a protected call that is closing locals: the status of its error, and the slot that is to take it.
  int unwinds = LUA_OK;
  int error_slot = 0;
};

/// Makes a new thread one that yielded in the last of `frames`, a C function. The caller has checked the
/// frames and made room for their registers. May raise in `L`, and then leaves the thread as it was.
void suspend_thread(lua_State* L, lua_State* thread, std::span<const StackedFrame> frames);
/// Marks a slot to be closed. Slots must come in ascending order.
void arm_close(lua_State* thread, int slot);
/// Makes a new thread one that died of the error on top of its stack.
void kill_thread(lua_State* thread);
/// Turns the closed first upvalue of the closure on top of `L` into the open upvalue of a slot, whose value
/// it has from then on. A thread's slots must come in ascending order.
void open_cell(lua_State* L, lua_State* thread, int slot);
/// Has the C closure at `index` run another function, with the same upvalues.
void redirect_closure(lua_State* L, int index, lua_CFunction function);

/// Before a thread is closed: Lua 5.4.4 would call the handler of an `xpcall` that is gone.
void forget_handler(lua_State* thread);

/// Pushes a closure with closed upvalues of its own, all nil. Without a prototype it has one upvalue, and
/// only serves to hold it.
void push_closure(lua_State* L, const Prototype* function);
/// The same, with the code of the closure at `index`. This one stops the collector itself. May raise.
void push_closure_like(lua_State* L, int index);

/// Where the registry has the code with which closures are made.
inline const char makers_key = 0;

}  // namespace moonstate::detail
