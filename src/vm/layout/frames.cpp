#include "vm/layout/frames.hpp"

#include <algorithm>
#include <cstring>

#include "vm/layout/collector_pause.hpp"
#include "vm/layout/instruction.hpp"
#include "vm/protect.hpp"

namespace moonstate::detail {
namespace {

using lua54::farthest_close;
using lua54::Frame;
using lua54::Thread;
using lua54::thread_of;

const Prototype& function_in(const Frame& frame) {
  return *lua54::object_in<lua54::Closure>(frame.function->bits)->function;
}

/// Where the frame's function stood when it was called: a vararg function copies itself above its arguments.
lua54::TaggedValue* first_slot(const Frame& frame) {
  if ((frame.status & lua54::is_c) != 0 || function_in(frame).is_vararg == 0) return frame.function;
  return frame.function - (frame.lua.vararg_count + function_in(frame).parameter_count + 1);
}

/// Lua keeps spare frames after the running one, and frees them with the thread.
void add_spare_frames(lua_State* L, Thread& thread, std::size_t count) {
  lua54::Global& global = *thread.global;
  Frame* last = &thread.base_frame;
  for (std::size_t i = 0; i < count; ++i, last = last->next) {
    if (last->next != nullptr) continue;
    auto* frame = static_cast<Frame*>(global.allocate(global.allocator_data, nullptr, 0, sizeof(Frame)));
    if (frame == nullptr) luaL_error(L, "not enough memory");
    global.debt += std::ptrdiff_t{sizeof(Frame)};
    *frame = {};
    frame->previous = last;
    last->next = frame;
    ++thread.frame_count;
  }
}

/// Pushes a function that returns a new closure with `count` upvalues.
void push_closure_maker(lua_State* L, int count) {
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &makers_key) == LUA_TNIL) {
    lua_pop(L, 1);
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &makers_key);
  }
  if (lua_rawgeti(L, -1, count) == LUA_TNIL) {
    lua_pop(L, 1);
    luaL_Buffer source;
    luaL_buffinit(L, &source);
    const auto add_each = [&](const char* statement, int first, int end) {
      for (int i = first; i < end; ++i) {
        lua_pushfstring(L, statement, i);
        luaL_addvalue(&source);
      }
    };
    // A function has at most 200 locals, so two declare the 255 upvalues that a closure may have.
    constexpr int outer_locals = 128;
    add_each("local v%d ", 0, std::min(count, outer_locals));
    luaL_addstring(&source, count > outer_locals ? "return (function() " : "");
    add_each("local v%d ", outer_locals, count);
    luaL_addstring(&source, "return function() ");
    add_each("v%d = nil ", 0, count);
    luaL_addstring(&source, count > outer_locals ? "end end)()" : "end");
    luaL_pushresult(&source);
    if (luaL_loadstring(L, lua_tostring(L, -1)) != LUA_OK) lua_error(L);
    lua_remove(L, -2);
    lua_pushvalue(L, -1);
    lua_rawseti(L, -3, count);
  }
  lua_remove(L, -2);
}

}  // namespace

void suspend_thread(lua_State* L, lua_State* thread, std::span<const StackedFrame> frames) {
  Thread& target = *thread_of(thread);
  add_spare_frames(L, target, frames.size());
  const auto offset_of = [&](const lua54::TaggedValue* slot) {
    return (slot - target.stack) * std::ptrdiff_t{sizeof(lua54::TaggedValue)};
  };
  const StackedFrame* caller = nullptr;
  for (const StackedFrame& plan : frames) {
    Frame& frame = *(target.frame = target.frame->next);
    const CallSite* called_at = caller == nullptr ? nullptr : caller->site;
    frame.function = target.stack + plan.function_slot;
    const bool is_handler = caller != nullptr && caller->unwinds != LUA_OK;
    frame.results = static_cast<short>(called_at != nullptr ? called_at->results
                                       : is_handler         ? 0
                                       : caller != nullptr  ? caller->results_wanted
                                                            : LUA_MULTRET);
    if (plan.site != nullptr) {
      frame.top = frame.function + 1 + function_in(frame).register_count;
      frame.lua = {function_in(frame).code + plan.at + 1, target.hook != nullptr ? 1 : 0, plan.vararg_count};
      frame.status = plan.was_tail_called ? lua54::was_tail_called : 0;
      if (called_at == nullptr || called_at->kind != CallSite::Kind::call) frame.status |= lua54::is_fresh;
      if (plan.negates_result) frame.status |= lua54::negates_result;
      frame.callee_offset = plan.result_count;
    } else {
      frame.top = target.top + LUA_MINSTACK;
      frame.c = {plan.continuation, target.handler, plan.context};
      frame.status = static_cast<unsigned short>(lua54::is_c | plan.unwinds << lua54::recovery_shift);
    }
    if (caller != nullptr && caller->is_protected)
      frame.previous->callee_offset =
          static_cast<int>(offset_of(is_handler ? target.stack + caller->error_slot : first_slot(frame)));
    if (plan.is_protected) {
      frame.status |= lua54::is_protected | lua54::allowed_hooks;
      target.handler = plan.handler == 0 ? 0 : offset_of(frame.function + plan.handler);
    }
    caller = &plan;
  }
  target.status = LUA_YIELD;
}

void arm_close(lua_State* thread, int slot) {
  Thread& target = *thread_of(thread);
  lua54::TaggedValue* value = target.stack + slot;
  while (value - target.to_close > farthest_close) (target.to_close += farthest_close)->close_distance = 0;
  value->close_distance = static_cast<std::uint16_t>(value - target.to_close);
  target.to_close = value;
}

void kill_thread(lua_State* thread) { thread_of(thread)->status = LUA_ERRRUN; }

void open_cell(lua_State* L, lua_State* thread, int slot) {
  Thread& target = *thread_of(thread);
  lua54::Cell& cell = *lua54::object_in<lua54::Closure>(lua54::slot_at(L, -1)->bits)->first_cell;
  cell.value = target.stack + slot;
  // The collector never leaves an open upvalue black.
  cell.marks &= static_cast<std::uint8_t>(~lua54::black_mark);
  cell.next_open = target.open_cells;
  cell.previous_open = &target.open_cells;
  if (cell.next_open != nullptr) cell.next_open->previous_open = &cell.next_open;
  target.open_cells = &cell;
  if (target.next_with_open_cells != &target) return;
  target.next_with_open_cells = target.global->with_open_cells;
  target.global->with_open_cells = &target;
}

void redirect_closure(lua_State* L, int index, lua_CFunction function) {
  lua54::object_in<lua54::NativeClosure>(lua54::slot_at(L, index)->bits)->function = function;
}

void forget_handler(lua_State* thread) { thread_of(thread)->handler = 0; }

void push_closure(lua_State* L, const Prototype* function) {
  push_closure_maker(L, function == nullptr ? 1 : function->upvalue_count);
  lua_call(L, 0, 1);
  // It is new and so white, which needs no barrier.
  if (function != nullptr)
    lua54::object_in<lua54::Closure>(lua54::slot_at(L, -1)->bits)->function =
        const_cast<Prototype*>(function);
}

void push_closure_like(lua_State* L, int index) {
  const Prototype* function = lua54::object_in<lua54::Closure>(lua54::slot_at(L, index)->bits)->function;
  guarded(L, [&] {
    const CollectorPause pause(L);
    protect(
        L, [&](lua_State* inner) { push_closure(inner, function); }, 0, 1);
  });
}

}  // namespace moonstate::detail
