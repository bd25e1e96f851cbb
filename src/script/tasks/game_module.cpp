#include "script/tasks/game_module.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "base/near_name.hpp"
#include "script/bindings/host_values.hpp"
#include "script/library/environment.hpp"
#include "script/library/externals.hpp"
#include "script/runtime.hpp"
#include "script/tasks/instances.hpp"
#include "script/tasks/scheduler.hpp"

namespace moonstate::detail {
namespace {

int game_tick(lua_State* L) {
  lua_pushinteger(L, Runtime::of(L).world.tick);
  return 1;
}

RunningTask& own_task(lua_State* L) {
  RunningTask* task = Runtime::of(L).running;
  if (task == nullptr || L == Runtime::of(L).L())
    luaL_error(L, "cannot wait outside a task: move this into a handler, or into game.spawn");
  if (task->thread != L)  // NOLINT(*NullDereference): luaL_error does not return.
    luaL_error(L, "cannot wait inside a script's own coroutine: yield from it, or use game.spawn");
  if (lua_isyieldable(L) == 0)
    luaL_error(L, "cannot wait inside require, or a function that C calls, such as a sort's comparison");
  return *task;
}

lua_Integer ticks_at(lua_State* L, int index) {
  const lua_Number ticks = luaL_optnumber(L, index, 1);
  luaL_argcheck(L, !std::isnan(ticks), index, "a number of ticks is expected, not NaN");
  return static_cast<lua_Integer>(std::clamp(std::ceil(ticks), 1.0, 0x1p61));
}

int game_wait(lua_State* L) {
  own_task(L).ticks = ticks_at(L, 1);
  return lua_yield(L, 0);
}

int game_wait_for(lua_State* L) {
  luaL_checktype(L, 1, LUA_TSTRING);
  check_event_name(L, 1);
  RunningTask& task = own_task(L);
  task.ticks = lua_isnoneornil(L, 2) ? 0 : ticks_at(L, 2);
  task.waits_for_event = true;
  lua_settop(L, 1);
  return lua_yield(L, 1);
}

/// A task that was cancelled while it ran another stops as soon as it can.
int return_unless_cancelled(lua_State* L, int results) {
  const RunningTask* task = Runtime::of(L).running;
  const bool stops = task != nullptr && task->is_cancelled && task->thread == L && lua_isyieldable(L) != 0;
  return stops ? lua_yield(L, 0) : results;
}

int game_emit(lua_State* L) {
  luaL_checktype(L, 1, LUA_TSTRING);
  emit(L, 1);
  return return_unless_cancelled(L, 0);
}

int game_spawn(lua_State* L) {
  luaL_checktype(L, 1, LUA_TFUNCTION);
  Runtime& runtime = Runtime::of(L);
  const BootNotes& notes = runtime.boot_notes;
  if (notes.is_new_file && !runtime.loading.empty() && notes.is_new_file(runtime.loading.back())) {
    defer_task(L, lua_gettop(L) - 1);
  } else {
    start_task(L, lua_gettop(L) - 1);
  }
  return return_unless_cancelled(L, 1);
}

int game_cancel(lua_State* L) {
  luaL_argexpected(L, lua_isthread(L, 1), 1, "task");
  if (!Runtime::of(L).is_muted) cancel_task(L, 1);
  return return_unless_cancelled(L, 0);
}

/// Pushes what the script at 1 itself defines under the name at 2, and says whether it is a function.
bool push_own_function(lua_State* L) {
  luaL_checktype(L, 1, LUA_TSTRING);
  luaL_checktype(L, 2, LUA_TSTRING);
  const int top = push_registry(L, Registry::script_envs);
  lua_pushvalue(L, 1);
  if (lua_rawget(L, top) == LUA_TNIL) guarded(L, [&] { Runtime::of(L).fail_for_script(text_at(L, 1)); });
  lua_pushvalue(L, 2);
  lua_rawget(L, -2);
  lua_replace(L, top);
  lua_settop(L, top);
  return lua_isfunction(L, top);
}

int game_has(lua_State* L) {
  lua_pushboolean(L, push_own_function(L) ? 1 : 0);
  return 1;
}

template <Request::Kind Kind>
int request_transition(lua_State* L) {
  const int data = Kind == Request::Kind::pop ? 1 : 2;
  if (data == 2) luaL_checktype(L, 1, LUA_TSTRING);
  lua_settop(L, data);
  Runtime& runtime = Runtime::of(L);
  if (runtime.is_muted) return 0;
  guarded(L, [&] {
    const std::string state(data == 2 ? text_at(L, 1) : "");
    if (data == 2) runtime.program->scripts_of(state);
    runtime.world.request(
        runtime, {Kind, state, {}, lua_isnil(L, data) ? std::nullopt : std::optional(handle_at(L, data))});
  });
  return 0;
}

void read_slot_options(const nlohmann::json& options, Request& request) {
  const std::vector<std::string> known = request.kind == Request::Kind::save
                                             ? std::vector<std::string>{"background", "keep"}
                                             : std::vector<std::string>{"backup"};
  for (const auto& option : options.items()) {
    const std::string& key = option.key();
    if (std::ranges::count(known, key) == 0) fail("unknown option '{}'{}", key, suggestion(key, known));
    about(key, [&] {
      if (key == "keep") {
        request.keep = from_data<std::int64_t>(option.value());
      } else {
        (key == "backup" ? request.is_backup : request.is_in_background) = from_data<bool>(option.value());
      }
    });
  }
}

template <Request::Kind Kind>
int request_slot(lua_State* L) {
  luaL_checkstring(L, 1);
  constexpr bool is_save = Kind == Request::Kind::save;
  constexpr int options = is_save ? 3 : 2;
  lua_settop(L, options);
  Runtime& runtime = Runtime::of(L);
  if (runtime.is_muted) return 0;
  guarded(L, [&] {
    Request request{Kind, std::string(text_at(L, 1))};
    if (is_save) request.info = about("info", [&] { return data_at(L, 2, Keys::any_integers); });
    if (lua_istable(L, options))
      about(is_save ? "the options of game.save" : "the options of game.load",
            [&] { read_slot_options(data_at(L, options), request); });
    runtime.world.request(runtime, std::move(request));
  });
  return 0;
}

int game_profile(lua_State* L) {
  Runtime& runtime = Runtime::of(L);
  if (lua_isnone(L, 1)) {
    runtime.boot_notes.has_read_outside = true;
    guarded(L, [&] {
      const nlohmann::json profile =
          runtime.world.ask("profile", [&] { return runtime.world.read_profile(); });
      push_data(L, profile.is_null() ? nlohmann::json::object() : profile);
    });
    return 1;
  }
  luaL_checktype(L, 1, LUA_TTABLE);
  guarded(L, [&] {
    const nlohmann::json data = about("the profile", [&] { return data_at(L, 1, Keys::any_integers); });
    if (runtime.is_muted) return;
    runtime.world.ask("store profile", [&] {
      runtime.world.write_profile(data);
      return nlohmann::json();
    });
  });
  return 0;
}

int game_slots(lua_State* L) {
  Runtime::of(L).boot_notes.has_read_outside = true;
  World& world = Runtime::of(L).world;
  guarded(L, [&] {
    const nlohmann::json list = world.ask("slots", [&] { return world.list_slots(); });
    push_data(L, list.is_null() ? nlohmann::json::array() : list);
  });
  return 1;
}

int game_delete(lua_State* L) {
  luaL_checkstring(L, 1);
  Runtime& runtime = Runtime::of(L);
  const bool existed = guarded(L, [&] {
    return !runtime.is_muted && runtime.world.ask("delete", [&] {
      return nlohmann::json(runtime.world.remove_slot(text_at(L, 1)));
    }) == true;
  });
  lua_pushboolean(L, existed ? 1 : 0);
  return 1;
}

int game_transient(lua_State* L) {
  const int transient = push_registry(L, Registry::transient);
  for (int name = 1; name < transient; ++name) {
    luaL_checktype(L, name, LUA_TSTRING);
    lua_pushvalue(L, name);
    lua_pushboolean(L, 1);
    lua_rawset(L, transient);
  }
  return 0;
}

int game_pin(lua_State* L) {
  Runtime& runtime = Runtime::of(L);
  if (runtime.counters->has_booted && runtime.loading.empty())
    return luaL_error(L, "game.pin says what boot's data is, so only a top level can call it");
  for (int at = 1; at <= lua_gettop(L); ++at) {
    luaL_argexpected(L, lua_istable(L, at) || lua_type(L, at) == LUA_TSTRING, at,
                     "a global's name or a table");
    runtime.vm.stamps().catch_up(L);
    luaL_where(L, 1);
    guarded(L, [&] {
      if (lua_istable(L, at)) {
        runtime.boot_notes.pinned_tables.insert(runtime.vm.stamps().of(lua_topointer(L, at)));
      } else {
        runtime.boot_notes.pinned_globals.emplace(text_at(L, at));
        runtime.boot_notes.pin_sites.emplace(text_at(L, at), text_at(L, -1));
      }
    });
    lua_pop(L, 1);
  }
  return 0;
}

int game_missing(lua_State* L) {
  luaL_checkany(L, 1);
  lua_settop(L, 1);
  if (lua_tocfunction(L, 1) == call_missing) return lua_getupvalue(L, 1, 1) == nullptr ? 0 : 1;
  push_registry(L, Registry::stand_ins);
  lua_pushvalue(L, 1);
  if (lua_rawget(L, -2) == LUA_TTABLE) raw_field(L, -1, "name");
  return 1;
}

int get_shared(lua_State* L) {
  if (text_at(L, 2) != "shared") return 0;
  push_registry(L, Registry::shared);
  return 1;
}

int guard_shared(lua_State* L) {
  if (text_at(L, 2) != "shared") {
    lua_rawset(L, 1);
  } else if (lua_rawequal(L, 3, push_registry(L, Registry::shared)) == 0) {
    luaL_error(L, "game.shared cannot be replaced: set its fields");
  }
  return 0;
}

}  // namespace

int call_missing(lua_State* L) {
  const char* name = lua_tostring(L, lua_upvalueindex(1));
  return luaL_error(L, "the function %s was in the save, but is gone from the game",
                    name == nullptr ? "?" : name);
}

int exit_after_saves(lua_State* L) {
  Runtime& runtime = Runtime::of(L);
  if (!runtime.world.has_queued_save()) return runtime.exit(L);
  RunningTask* task = runtime.running;
  if (task == nullptr || task->thread != L || lua_isyieldable(L) == 0)
    return luaL_error(L,
                      "cannot exit here before the save that was asked for is made: call os.exit in `saved`");
  const bool has_failed = lua_isboolean(L, 1) && lua_toboolean(L, 1) == 0;
  const int status = lua_isboolean(L, 1) ? (has_failed ? EXIT_FAILURE : EXIT_SUCCESS)
                                         : static_cast<int>(luaL_optinteger(L, 1, EXIT_SUCCESS));
  guarded(L, [&] { runtime.world.request(runtime, {.kind = Request::Kind::exit, .status = status}); });
  task->is_cancelled = true;
  return lua_yield(L, 0);
}

int game_call(lua_State* L) {
  const bool is_defined = push_own_function(L);
  lua_replace(L, 2);
  lua_pushboolean(L, is_defined ? 1 : 0);
  if (!is_defined) return 1;
  lua_replace(L, 1);
  scrub(L);
  lua_callk(L, lua_gettop(L) - 2, LUA_MULTRET, 0, finish_game_call);
  return lua_gettop(L);
}

int finish_game_call(lua_State* L, int /*status*/, lua_KContext /*context*/) { return lua_gettop(L); }

void open_saving_functions(lua_State* L) {
  static constexpr luaL_Reg functions[] = {// NOLINT(*-c-arrays)
                                           {"transient", game_transient},
                                           {"save", request_slot<Request::Kind::save>},
                                           {"load", request_slot<Request::Kind::load>},
                                           {"slots", game_slots},
                                           {"delete", game_delete},
                                           {"profile", game_profile},
                                           {"pin", game_pin},
                                           {"missing", game_missing},
                                           {"external", game_external},
                                           {"instances", game_instances},
                                           {nullptr, nullptr}};
  push_registry(L, Registry::loaded);
  luaL_newlib(L, functions);
  lua_setfield(L, -2, "@moonstate/game");
  lua_pop(L, 1);
}

void open_game_module(lua_State* L) {
  using enum Request::Kind;
  static constexpr luaL_Reg functions[] = {// NOLINT(*-c-arrays)
                                           {"tick", game_tick},
                                           {"wait", game_wait},
                                           {"wait_for", game_wait_for},
                                           {"emit", game_emit},
                                           {"spawn", game_spawn},
                                           {"cancel", game_cancel},
                                           {"has", game_has},
                                           {"call", game_call},
                                           {"push", request_transition<push>},
                                           {"pop", request_transition<pop>},
                                           {"switch", request_transition<switch_to>},
                                           {"save", request_slot<save>},
                                           {"load", request_slot<load>},
                                           {"slots", game_slots},
                                           {"delete", game_delete},
                                           {"profile", game_profile},
                                           {"transient", game_transient},
                                           {"pin", game_pin},
                                           {"missing", game_missing},
                                           {"external", game_external},
                                           {"instances", game_instances},
                                           {nullptr, nullptr}};
  static constexpr luaL_Reg metamethods[] = {// NOLINT(*-c-arrays)
                                             {"__index", get_shared},
                                             {"__newindex", guard_shared},
                                             {nullptr, nullptr}};
  push_registry(L, Registry::loaded);
  luaL_newlib(L, functions);
  luaL_newlib(L, metamethods);
  lua_pushboolean(L, 0);
  lua_setfield(L, -2, "__metatable");
  lua_setmetatable(L, -2);
  lua_setfield(L, -2, "@moonstate/game");
  lua_pop(L, 1);
}

}  // namespace moonstate::detail
