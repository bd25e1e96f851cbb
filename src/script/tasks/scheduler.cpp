#include "script/tasks/scheduler.hpp"

#include <algorithm>

#include "script/library/base_library.hpp"
#include "script/library/dotted_paths.hpp"
#include "script/library/environment.hpp"
#include "script/library/plain_globals.hpp"
#include "script/runtime.hpp"

namespace moonstate::detail {
namespace {

/// The error is on top of the coroutine.
void report_error(lua_State* L, lua_State* thread) {
  Runtime& runtime = Runtime::of(L);
  const int top = lua_gettop(L);
  luaL_traceback(L, thread, nullptr, 0);
  lua_xmove(thread, L, 1);
  const bool has_position = lua_type(L, -1) == LUA_TSTRING;
  error_to_text(L);
  lua_Debug frame;
  for (int level = 0; !has_position && lua_getstack(thread, level, &frame) != 0; ++level) {
    if (lua_getinfo(thread, "Sl", &frame) == 0 || frame.currentline <= 0) continue;
    lua_pushfstring(L, "%s:%d: %s", frame.short_src, frame.currentline, lua_tostring(L, -1));
    break;
  }
  if (!runtime.is_muted) {
    if (runtime.world.probe != nullptr) runtime.world.probe->hear_failure(L, thread);
    guarded(L, [&] {
      runtime.world.report({std::string(text_at(L, -1)), std::string(text_at(L, top + 1))});
    });
  }
  lua_settop(L, top);
}

void close_and_report(lua_State* L, lua_State* thread) {
  Runtime& runtime = Runtime::of(L);
  runtime.begin_run();
  if (close_thread(thread, L) != LUA_OK) report_error(L, thread);
}

/// Resumes a task with the `count` values on top of its own stack. If it then waits, `push_its_record` is
/// asked.
template <typename PushRecord>
Reply::Status run_task(lua_State* L, int index, int count, bool keep_results, PushRecord push_its_record) {
  Runtime& runtime = Runtime::of(L);
  lua_State* thread = lua_tothread(L, index);
  if (runtime.counters->has_pending) scrub(L);
  runtime.begin_run();
  RunningTask task{thread, runtime.running};
  runtime.running = &task;
  int results = 0;
  const int status = runtime.resume(thread, L, count, results);
  runtime.running = task.outer;
  if (runtime.world.probe != nullptr && (status == LUA_OK || status == LUA_YIELD))
    runtime.world.probe->hear_seam(L);
  if (status == LUA_OK) {
    if (!keep_results) lua_settop(thread, 0);
    return Reply::Status::returned;
  }
  if (status != LUA_YIELD) {
    report_error(L, thread);
    close_thread(thread, L);
    lua_settop(thread, 0);
    return Reply::Status::failed;
  }
  if (task.is_cancelled) {
    close_and_report(L, thread);
    return Reply::Status::returned;
  }
  const int record = lua_gettop(L) + 1;
  push_its_record();
  if (task.waits_for_event) {
    lua_xmove(thread, L, 1);
  } else {
    lua_pushnil(L);
  }
  lua_pop(thread, results - (task.waits_for_event ? 1 : 0));
  begin_wait(L, index, record, task.ticks);
  lua_pop(L, 1);
  return Reply::Status::waiting;
}

void copy_values(lua_State* L, int first, int count, lua_State* thread) {
  luaL_checkstack(L, count + LUA_MINSTACK, "too many arguments");
  if (lua_checkstack(thread, count) == 0) luaL_error(L, "too many arguments");
  for (int i = 0; i < count; ++i) lua_pushvalue(L, first + i);
  lua_xmove(L, thread, count);
}

/// Pushes a task's `start`.
void pack_start(lua_State* L, int function, int count) {
  lua_createtable(L, count + 1, 0);
  for (int i = 0; i <= count; ++i) {
    if (lua_isnil(L, function + i)) {
      lua_pushinteger(L, count + 1);
      set_raw_field(L, -2, "n");
    } else {
      lua_pushvalue(L, function + i);
      lua_rawseti(L, -2, i + 1);
    }
  }
}

/// The function and its arguments stand right below the coroutine, which is on top.
Reply::Status start_in(lua_State* L, int count, bool keep_results) {
  const int thread = lua_gettop(L);
  const int function = thread - count - 1;
  copy_values(L, function, count + 1, lua_tothread(L, thread));
  const Reply::Status status = run_task(L, thread, count, keep_results, [&] {
    lua_createtable(L, task_start, 0);
    pack_start(L, function, count);
    lua_rawseti(L, -2, task_start);
  });
  lua_replace(L, function);
  lua_settop(L, function);
  return status;
}

/// Resumes those of a queue whose wait is still the one for which they joined it.
void resume_queue(lua_State* L, int queue, std::span<const lua_Integer> turns, int first, int count) {
  const int top = lua_gettop(L);
  for (const lua_Integer turn : turns) {
    lua_settop(L, top);
    if (lua_rawgeti(L, queue, -turn) != LUA_TTHREAD || !push_record(L, top + 1)) continue;
    lua_rawgeti(L, -1, task_turn);
    if (lua_tointeger(L, -1) != turn) continue;
    end_wait(L, top + 1);
    const int record = lua_gettop(L);
    copy_values(L, first, count, lua_tothread(L, top + 1));
    run_task(L, top + 1, count, false, [&] { lua_pushvalue(L, record); });
  }
}

void dispatch_with(lua_State* L, int name, int count) {
  const int environments = push_registry(L, Registry::script_envs);
  const auto scripts = static_cast<lua_Integer>(Runtime::of(L).scripts.size());
  for (lua_Integer script = 1; script <= scripts; ++script, lua_settop(L, environments)) {
    lua_rawgeti(L, environments, script);
    if (!replace_by_handler(L, text_at(L, name))) continue;
    luaL_checkstack(L, count + LUA_MINSTACK, "too many arguments");
    for (int i = 1; i <= count; ++i) lua_pushvalue(L, name + i);
    start_task(L, count);
  }
  lua_pop(L, 1);
}

}  // namespace

Reply::Status start_task(lua_State* L, int count, bool keep_results) {
  if (Runtime::of(L).is_muted) {
    lua_pop(L, count + 1);
    lua_newthread(L);
    return Reply::Status::returned;
  }
  lua_newthread(L);
  return start_in(L, count, keep_results);
}

void defer_task(lua_State* L, int count) {
  const int function = lua_gettop(L) - count;
  const int tasks = push_registry(L, Registry::new_tasks);
  lua_createtable(L, 0, 2);
  pack_start(L, function, count);
  set_raw_field(L, -2, "start");
  lua_newthread(L);
  lua_copy(L, -1, function);
  set_raw_field(L, -2, "thread");
  lua_rawseti(L, tasks, static_cast<lua_Integer>(lua_rawlen(L, tasks)) + 1);
  lua_settop(L, function);
}

bool replace_by_handler(lua_State* L, std::string_view name) {
  const Runtime& runtime = Runtime::of(L);
  const int environment = lua_gettop(L);
  const auto& handlers = runtime.program->manifest().handlers;
  const auto named = handlers.find(name);
  const std::string_view key = named == handlers.end() ? name : push_holder_of(L, named->second);
  const int holder = lua_gettop(L);
  push_text(L, key);
  const bool is_function = !lua_isnil(L, holder) && raw_field(L, holder, key) == LUA_TFUNCTION;
  // An event may well be called `select` or `error`.
  const bool is_own = is_function && (named != handlers.end() || runtime.scripts.size() != 1 ||
                                      !is_library_global(L, holder + 1));
  if (!is_function) lua_pushnil(L);
  lua_replace(L, environment);
  lua_settop(L, environment);
  return is_own;
}

void dispatch(lua_State* L, int name) { dispatch_with(L, name, lua_gettop(L) - name); }

bool is_lifecycle_name(std::string_view name) {
  constexpr std::array lifecycle = {"enter",  "update",   "leave", "pause",       "resume",
                                    "loaded", "reloaded", "saved", "save_failed", "load_failed"};
  return std::ranges::find(lifecycle, name) != lifecycle.end();
}

bool has_listener(lua_State* L, std::string_view event) {
  const int top = lua_gettop(L);
  bool is_found = raw_field(L, push_registry(L, Registry::events), event) != LUA_TNIL;
  const int environments = push_registry(L, Registry::script_envs);
  for (lua_Integer script = 1; !is_found && lua_rawgeti(L, environments, script) != LUA_TNIL;
       ++script, lua_settop(L, environments))
    is_found = replace_by_handler(L, event);
  lua_settop(L, top);
  return is_found;
}

void check_event_name(lua_State* L, int name) {
  if (is_lifecycle_name(text_at(L, name)))
    luaL_error(L, "'%s' is a lifecycle name, and cannot be an event", lua_tostring(L, name));
}

void emit(lua_State* L, int name) {
  check_event_name(L, name);
  if (Runtime::of(L).is_muted) return;
  const int count = lua_gettop(L) - name;
  luaL_checkstack(L, LUA_MINSTACK, nullptr);
  // The queue stays in place, so that an emit from inside this one can resume its tasks first.
  const int queue = push_registry(L, Registry::events) + 1;
  lua_pushvalue(L, name);
  lua_rawget(L, -2);
  const auto turns = lua_isnil(L, queue) ? std::span<const lua_Integer>() : push_turns_of_queue(L, queue);
  dispatch_with(L, name, count);
  resume_queue(L, queue, turns, name + 1, count);
  lua_settop(L, name + count);
}

void resume_due_tasks(lua_State* L) {
  const int top = lua_gettop(L);
  lua_pushinteger(L, Runtime::of(L).counters->clock);
  take_queue(L, Registry::due, top + 1);
  if (!lua_isnil(L, top + 2)) resume_queue(L, top + 2, push_turns_of_queue(L, top + 2), 0, 0);
  lua_settop(L, top);
}

void cancel_task(lua_State* L, int thread) {
  for (RunningTask* task = Runtime::of(L).running; task != nullptr; task = task->outer)
    task->is_cancelled = task->is_cancelled || task->thread == lua_tothread(L, thread);
  if (end_wait(L, thread)) end_thread(L, thread);
  lua_pop(L, 1);
}

void end_thread(lua_State* L, int thread) {
  scrub(L);
  close_and_report(L, lua_tothread(L, thread));
}

void cancel_all_tasks(lua_State* L) {
  push_task_list(L);
  const int list = lua_gettop(L);
  for (lua_Integer i = 1; lua_rawgeti(L, list, i) == LUA_TTABLE; ++i, lua_settop(L, list)) {
    raw_field(L, -1, "thread");
    cancel_task(L, list + 2);
  }
  lua_settop(L, list - 1);
}

void restart_task(lua_State* L, int entry) {
  const int start = lua_gettop(L) + 1;
  if (raw_field(L, entry, "start") != LUA_TTABLE) return lua_settop(L, start - 1);
  const lua_Integer count = raw_field(L, start, "n") == LUA_TNIL
                                ? static_cast<lua_Integer>(lua_rawlen(L, start))
                                : lua_tointeger(L, -1);
  const int values = static_cast<int>(std::clamp<lua_Integer>(count, 1, LUAI_MAXSTACK));
  luaL_checkstack(L, values + LUA_MINSTACK, "too many arguments");
  for (int i = 1; i <= values; ++i) lua_rawgeti(L, start, i);
  lua_Debug frame;
  lua_State* thread = raw_field(L, entry, "thread") == LUA_TTHREAD ? lua_tothread(L, -1) : nullptr;
  if (thread != nullptr && lua_status(thread) == LUA_OK && lua_getstack(thread, 0, &frame) == 0)
    start_in(L, values - 1, false);
  lua_settop(L, start - 1);
}

}  // namespace moonstate::detail
