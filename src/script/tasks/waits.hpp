#pragma once

#include <moonstate/detail/lua.hpp>
#include <span>

// Which tasks wait, and for what. It is plain Lua data, so saves and checkpoints need no second copy of it.
// Everything here may raise.
namespace moonstate::detail {

enum class Registry;

/// `Registry::tasks` maps a waiting coroutine to a record with these fields. `Registry::due` and
/// `Registry::events` map a time or a name to a queue, which maps turns to coroutines.
enum TaskField : lua_Integer { task_turn = 1, task_due, task_event, task_start };

/// Pushes a task's record, or nil.
bool push_record(lua_State* L, int thread);
bool is_waiting_task(lua_State* L, int thread);
/// The event's name, or nil, is on top. `ticks` is 0 for no limit.
void begin_wait(lua_State* L, int thread, int record, lua_Integer ticks);
/// Pushes the task's record, or returns false if it is not waiting.
bool end_wait(lua_State* L, int thread);

/// Takes the queue for the key at `key` out of `queues`, and pushes it, or nil.
void take_queue(lua_State* L, Registry queues, int key);
/// Pushes a userdata that holds the result, which is sorted.
std::span<const lua_Integer> push_turns_of_queue(lua_State* L, int queue);

/// Forgets every task, and runs no handler.
void discard_all_tasks(lua_State* L);

/// Pushes a new list of `{thread, ticks, event, start}`, in the order in which they began to wait. `start`
/// has the function and its first arguments, and their number as `n` if one is nil.
void push_task_list(lua_State* L);
/// Takes an entry of such a list, which has been checked.
void adopt_task(lua_State* L, int entry);

}  // namespace moonstate::detail
