#pragma once

#include <moonstate/detail/lua.hpp>
#include <moonstate/game.hpp>

#include "script/tasks/waits.hpp"

// Running tasks.
// Everything here may raise; an error inside a task is reported, and ends only that task.
namespace moonstate::detail {

/// Starts the function below the top `count` values as a task, and replaces them all by its coroutine. What
/// it returns is left on that coroutine's stack only if `keep_results`.
Reply::Status start_task(lua_State* L, int count, bool keep_results = false);

/// The same, but the task only joins `Registry::new_tasks`, for `restart_task`.
void defer_task(lua_State* L, int count);

/// Replaces the script's environment on top by what it has for a handler. Returns false if that is no
/// function of its own.
bool replace_by_handler(lua_State* L, std::string_view name);
/// The name stands at `name`, and its arguments are all the values above it.
void dispatch(lua_State* L, int name);
/// Dispatches, then resumes the tasks that were already waiting for that event.
void emit(lua_State* L, int name);
/// Never raises.
bool is_lifecycle_name(std::string_view name);
/// Whether a script handles that event, or a task waits for it.
bool has_listener(lua_State* L, std::string_view event);
void check_event_name(lua_State* L, int name);

/// Resumes the tasks whose wait ends at the state's present clock.
void resume_due_tasks(lua_State* L);

void cancel_task(lua_State* L, int thread);
void cancel_all_tasks(lua_State* L);
/// Starts an entry of a task list again, in the same coroutine, which must have ended.
void restart_task(lua_State* L, int entry);
/// Runs the `<close>` handlers of a coroutine that is no task yet.
void end_thread(lua_State* L, int thread);

}  // namespace moonstate::detail
