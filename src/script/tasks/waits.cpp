#include "script/tasks/waits.hpp"

#include <algorithm>

#include "script/runtime.hpp"

namespace moonstate::detail {
namespace {

/// A queue counts its tasks under this key, which is no turn: `next` on a table that is being emptied takes
/// as long as the table was large.
constexpr lua_Integer queue_size = 0;

lua_Integer add_to_size(lua_State* L, int queue, lua_Integer change) {
  lua_rawgeti(L, queue, queue_size);
  const lua_Integer size = lua_tointeger(L, -1) + change;
  lua_pushinteger(L, size);
  lua_rawseti(L, queue, queue_size);
  lua_pop(L, 1);
  return size;
}

void join_queue(lua_State* L, Registry queues, int key, lua_Integer turn, int thread) {
  const int top = push_registry(L, queues);
  lua_pushvalue(L, key);
  if (lua_rawget(L, top) == LUA_TNIL) {
    lua_newtable(L);
    lua_pushvalue(L, key);
    lua_pushvalue(L, -2);
    lua_rawset(L, top);
  }
  lua_pushvalue(L, thread);
  // Negated, so that Lua never moves a queue to an array as long as the turns are high.
  lua_rawseti(L, -2, -turn);
  add_to_size(L, lua_gettop(L), 1);
  lua_settop(L, top - 1);
}

void leave_queue(lua_State* L, Registry queues, int record, TaskField field, lua_Integer turn) {
  const int top = push_registry(L, queues);
  if (lua_rawgeti(L, record, field) != LUA_TNIL) {
    lua_pushvalue(L, -1);
    if (lua_rawget(L, top) == LUA_TTABLE) {
      lua_pushnil(L);
      lua_rawseti(L, top + 2, -turn);
      if (add_to_size(L, top + 2, -1) == 0) {
        lua_pushvalue(L, top + 1);
        lua_pushnil(L);
        lua_rawset(L, top);
      }
    }
  }
  lua_settop(L, top - 1);
}

void set_record(lua_State* L, int thread, int record) {
  push_registry(L, Registry::tasks);
  lua_pushvalue(L, thread);
  if (record == 0) {
    lua_pushnil(L);
  } else {
    lua_pushvalue(L, record);
  }
  lua_rawset(L, -3);
  lua_pop(L, 1);
}

/// Pushes a userdata with the turns that `turn_of` gives for the entries of a table, and returns them sorted.
template <typename TurnOf>
std::span<const lua_Integer> push_turns(lua_State* L, int table, TurnOf turn_of) {
  std::size_t count = 0;
  if (lua_istable(L, table)) for_each_entry(L, table, [&] { ++count; });
  auto* turns = static_cast<lua_Integer*>(lua_newuserdatauv(L, count * sizeof(lua_Integer), 0));
  std::size_t filled = 0;
  if (count != 0)
    for_each_entry(L, table, [&] {
      if (filled < count) turns[filled++] = turn_of();
    });
  std::sort(turns, turns + filled);
  return {turns, filled};
}

}  // namespace

bool push_record(lua_State* L, int thread) {
  push_registry(L, Registry::tasks);
  lua_pushvalue(L, thread);
  const bool is_waiting = lua_rawget(L, -2) != LUA_TNIL;
  lua_remove(L, -2);
  return is_waiting;
}

void begin_wait(lua_State* L, int thread, int record, lua_Integer ticks) {
  Runtime::Counters& counters = *Runtime::of(L).counters;
  const lua_Integer turn = ++counters.waits_begun;
  const int event = lua_gettop(L);
  if (!lua_isnil(L, event)) join_queue(L, Registry::events, event, turn, thread);
  lua_rawseti(L, record, task_event);
  if (ticks == 0) {
    lua_pushnil(L);
  } else {
    lua_pushinteger(L, counters.clock + std::min<lua_Integer>(ticks, LUA_MAXINTEGER / 2));
  }
  if (ticks != 0) join_queue(L, Registry::due, event, turn, thread);
  lua_rawseti(L, record, task_due);
  lua_pushinteger(L, turn);
  lua_rawseti(L, record, task_turn);
  set_record(L, thread, record);
}

bool end_wait(lua_State* L, int thread) {
  if (!push_record(L, thread)) return false;
  const int record = lua_gettop(L);
  lua_rawgeti(L, record, task_turn);
  const lua_Integer turn = lua_tointeger(L, -1);
  lua_pop(L, 1);
  leave_queue(L, Registry::due, record, task_due, turn);
  leave_queue(L, Registry::events, record, task_event, turn);
  set_record(L, thread, 0);
  return true;
}

void take_queue(lua_State* L, Registry queues, int key) {
  const int top = push_registry(L, queues);
  lua_pushvalue(L, key);
  if (lua_rawget(L, top) != LUA_TNIL) {
    lua_pushvalue(L, key);
    lua_pushnil(L);
    lua_rawset(L, top);
  }
  lua_replace(L, top);
}

std::span<const lua_Integer> push_turns_of_queue(lua_State* L, int queue) {
  return push_turns(L, queue, [&] { return -lua_tointeger(L, -2); });
}

bool is_waiting_task(lua_State* L, int thread) {
  const bool is_waiting = push_record(L, thread);
  lua_pop(L, 1);
  return is_waiting;
}

void discard_all_tasks(lua_State* L) {
  for (const Registry table : {Registry::tasks, Registry::due, Registry::events}) {
    clear_table(L, push_registry(L, table));
    lua_pop(L, 1);
  }
}

void push_task_list(lua_State* L) {
  const lua_Integer clock = Runtime::of(L).counters->clock;
  const int tasks = push_registry(L, Registry::tasks);
  const int by_turn = tasks + 1;
  lua_newtable(L);
  const auto turns = push_turns(L, tasks, [&] {
    lua_rawgeti(L, -1, task_turn);
    const lua_Integer turn = lua_tointeger(L, -1);
    lua_pushvalue(L, -3);
    lua_rawseti(L, by_turn, -turn);
    return turn;
  });
  lua_createtable(L, static_cast<int>(turns.size()), 0);
  const int list = lua_gettop(L);
  const int entry = list + 1;
  lua_Integer count = 0;
  for (const lua_Integer turn : turns) {
    lua_createtable(L, 0, 4);
    lua_rawgeti(L, by_turn, -turn);
    push_record(L, entry + 1);
    for (const auto& [field, key] : {std::pair(task_event, "event"), {task_start, "start"}}) {
      lua_rawgeti(L, entry + 2, field);
      lua_setfield(L, entry, key);
    }
    if (lua_rawgeti(L, entry + 2, task_due) != LUA_TNIL) {
      lua_pushinteger(L, lua_tointeger(L, -1) - clock);
      lua_setfield(L, entry, "ticks");
    }
    lua_settop(L, entry + 1);
    lua_setfield(L, entry, "thread");
    lua_rawseti(L, list, ++count);
  }
  lua_replace(L, tasks);
  lua_settop(L, tasks);
}

void adopt_task(lua_State* L, int entry) {
  const int thread = lua_gettop(L) + 1;
  const int record = thread + 1;
  raw_field(L, entry, "thread");
  lua_createtable(L, task_start, 0);
  raw_field(L, entry, "start");
  lua_rawseti(L, record, task_start);
  raw_field(L, entry, "ticks");
  const lua_Integer ticks = lua_tointeger(L, -1);
  raw_field(L, entry, "event");
  begin_wait(L, thread, record, ticks);
  lua_settop(L, thread - 1);
}

}  // namespace moonstate::detail
