#include "script/library/base_library.hpp"
#include "script/runtime.hpp"
#include "script/tasks/scheduler.hpp"
#include "vm/layout/frames.hpp"
#include "vm/layout/self_test.hpp"

namespace moonstate::detail {
namespace {

lua_State* thread_at(lua_State* L, int index) {
  luaL_argexpected(L, lua_isthread(L, index), 1, "coroutine");
  return lua_tothread(L, index);
}

/// Resumes with the top `count` values. Returns how many results replace them, or -1 with an error on top.
int resume_with(lua_State* L, int index, int count) {
  lua_State* thread = thread_at(L, index);
  const char* obstacle = lua_checkstack(thread, count) == 0 ? "too many arguments to resume" : nullptr;
  if (is_waiting_task(L, index)) obstacle = "cannot resume a task: it resumes when its wait is over";
  if (obstacle != nullptr) {
    lua_pushstring(L, obstacle);
    return -1;
  }
  lua_xmove(L, thread, count);
  int results = 0;
  // A host's state may outlive its Saver.
  const int status = Vm::find(L) == nullptr ? lua_resume(thread, L, count, &results)
                                            : Runtime::of(L).resume(thread, L, count, results);
  if (status != LUA_OK && status != LUA_YIELD) {
    lua_xmove(thread, L, 1);
    return Vm::is_over_budget(L) ? lua_error(L) : -1;
  }
  if (lua_checkstack(L, results + 1) == 0) {
    lua_pop(thread, results);
    lua_pushliteral(L, "too many results to resume");
    return -1;
  }
  lua_xmove(thread, L, results);
  return results;
}

}  // namespace

int close_thread(lua_State* thread, [[maybe_unused]] lua_State* from) {
  if (layout_is_known()) forget_handler(thread);
#if LUA_VERSION_RELEASE_NUM >= 50406
  return lua_closethread(thread, from);
#elif LUA_VERSION_RELEASE_NUM == 50405
  return lua_resetthread(thread, from);
#else
  return lua_resetthread(thread);
#endif
}

int coroutine_resume(lua_State* L) {
  const int results = resume_with(L, 1, std::max(lua_gettop(L) - 1, 0));
  lua_pushboolean(L, results >= 0 ? 1 : 0);
  const int count = results >= 0 ? results + 1 : 2;
  lua_insert(L, -count);
  return count;
}

int coroutine_close(lua_State* L) {
  lua_State* thread = thread_at(L, 1);
  lua_Debug frame;
  if (lua_status(thread) == LUA_OK && lua_getstack(thread, 0, &frame) != 0)
    return luaL_error(L, "cannot close a %s coroutine", thread == L ? "running" : "normal");
  if (is_waiting_task(L, 1)) cancel_task(L, 1);
  const bool is_clean = close_thread(thread, L) == LUA_OK;
  lua_pushboolean(L, is_clean ? 1 : 0);
  if (is_clean) return 1;
  lua_xmove(thread, L, 1);
  return 2;
}

int coroutine_wrap(lua_State* L) {
  luaL_checktype(L, 1, LUA_TFUNCTION);
  lua_State* thread = lua_newthread(L);
  lua_pushvalue(L, 1);
  lua_xmove(L, thread, 1);
  lua_pushcclosure(L, call_wrapped, 1);
  return 1;
}

int call_wrapped(lua_State* L) {
  const int results = resume_with(L, lua_upvalueindex(1), lua_gettop(L));
  if (results >= 0) return results;
  lua_State* thread = lua_tothread(L, lua_upvalueindex(1));
  int status = lua_status(thread);
  if (status != LUA_OK && status != LUA_YIELD) {
    Probe* probe = Vm::find(L) == nullptr ? nullptr : Runtime::of(L).world.probe;
    if (probe != nullptr) probe->hear_passed_error(thread);
    status = close_thread(thread, L);
    lua_xmove(thread, L, 1);
  }
  if (status != LUA_ERRMEM && lua_type(L, -1) == LUA_TSTRING) {
    luaL_where(L, 1);
    lua_insert(L, -2);
    lua_concat(L, 2);
  }
  return lua_error(L);
}

}  // namespace moonstate::detail
