#include "script/library/base_library.hpp"

#include <algorithm>
#include <ctime>

#include "script/library/environment.hpp"
#include "script/modules/loading_functions.hpp"
#include "script/modules/modules.hpp"
#include "script/modules/package_library.hpp"
#include "script/runtime.hpp"
#include "script/tasks/game_module.hpp"

namespace moonstate::detail {
namespace {

int base_print(lua_State* L) {
  push_printed_line(L);
  Runtime& runtime = Runtime::of(L);
  if (!runtime.is_muted) guarded(L, [&] { runtime.world.print(text_at(L, -1)); });
  return 0;
}

bool has_library(const Runtime& runtime, std::string_view name) {
  return std::ranges::count(runtime.program->manifest().libraries, name) != 0 ||
         std::ranges::count(runtime.world.options().libraries, name) != 0;
}

void open_library(lua_State* L, const char* name, lua_CFunction open,
                  std::initializer_list<luaL_Reg> changes) {
  luaL_requiref(L, name, open, 1);
  for (const luaL_Reg& change : changes) {
    lua_pushcfunction(L, change.func);
    lua_setfield(L, -2, change.name);
  }
  lua_pop(L, 1);
}

int open_clock(lua_State* L) {
  luaopen_os(L);
  lua_newtable(L);
  for (const char* name : {"clock", "date", "difftime", "time"}) {
    lua_getfield(L, -2, name);
    lua_setfield(L, -2, name);
  }
  return 1;
}

enum Clock : std::uint8_t { processor_time, date, calendar_time };

template <Clock Which>
int read_clock(lua_State* L) {
  Runtime& runtime = Runtime::of(L);
  runtime.boot_notes.has_read_clock = true;
  // More than a year, and no whole number of any shorter unit.
  const lua_Integer skew = runtime.boot_notes.variation * 37'000'031;
  constexpr std::array<std::string_view, 3> names = {"os.clock", "os.date", "os.time"};
  if (skew == 0 || !lua_isnoneornil(L, Which == date ? 2 : 1))
    return read_taped_clock(L, runtime.world, names[Which], runtime.clocks[Which]);
  lua_settop(L, 1);
  if (Which == processor_time) {
    lua_pushnumber(L, static_cast<lua_Number>(skew) / 1e6);
  } else {
    lua_pushinteger(L, std::time(nullptr) + skew);
  }
  return Which == date ? runtime.clocks[date](L) : 1;
}

/// So that a seed which may have come from the time is known.
void watch_clocks(lua_State* L) {
  constexpr std::array<luaL_Reg, 3> watched = {{{"clock", read_clock<processor_time>},
                                                {"date", read_clock<date>},
                                                {"time", read_clock<calendar_time>}}};
  lua_getglobal(L, LUA_OSLIBNAME);
  for (std::size_t place = 0; place < watched.size(); ++place) {
    lua_getfield(L, -1, watched[place].name);
    Runtime::of(L).clocks[place] = lua_tocfunction(L, -1);
    lua_pushcfunction(L, watched[place].func);
    lua_setfield(L, -3, watched[place].name);
    lua_pop(L, 1);
  }
  lua_pop(L, 1);
}

int open_package(lua_State* L) {
  lua_newtable(L);
  push_registry(L, Registry::loaded);
  lua_setfield(L, -2, "loaded");
  lua_pushliteral(L, "/\n;\n?\n!\n-\n");
  lua_setfield(L, -2, "config");
  if (Runtime::of(L).has_plain_globals()) add_searchers(L);
  return 1;
}

}  // namespace

void push_printed_line(lua_State* L) {
  const int count = lua_gettop(L);
  luaL_Buffer line;
  luaL_buffinit(L, &line);
  for (int i = 1; i <= count; ++i) {
    if (i > 1) luaL_addchar(&line, '\t');
    luaL_tolstring(L, i, nullptr);
    luaL_addvalue(&line);
  }
  luaL_pushresult(&line);
}

int finish_pcall(lua_State* L, int status, lua_KContext context) {
  if (status == LUA_OK || status == LUA_YIELD) return lua_gettop(L) - static_cast<int>(context);
  if (Vm::is_over_budget(L)) return lua_error(L);
  luaL_checkstack(L, LUA_MINSTACK, nullptr);
  explain_foreign_call(L);
  lua_pushboolean(L, 0);
  lua_insert(L, -2);
  return 2;
}

int base_pcall(lua_State* L) {
  luaL_checkany(L, 1);
  lua_pushboolean(L, 1);
  lua_insert(L, 1);
  return finish_pcall(L, lua_pcallk(L, lua_gettop(L) - 2, LUA_MULTRET, 0, 0, finish_pcall), 0);
}

int base_xpcall(lua_State* L) {
  luaL_checktype(L, 2, LUA_TFUNCTION);
  const int arguments = lua_gettop(L) - 2;
  lua_pushboolean(L, 1);
  lua_pushvalue(L, 1);
  lua_rotate(L, 3, 2);
  return finish_pcall(L, lua_pcallk(L, arguments, LUA_MULTRET, 2, 2, finish_pcall), 2);
}

void open_base(lua_State* L) {
  const Runtime& runtime = Runtime::of(L);
  open_library(L, LUA_GNAME, luaopen_base,
               {{"dofile", base_dofile},
                {"loadfile", base_loadfile},
                {"load", base_load},
                {"print", base_print},
                {"pcall", base_pcall},
                {"xpcall", base_xpcall},
                {"pairs", base_pairs},
                {"next", base_next},
                {"require", runtime.has_plain_globals() ? require_by_searchers : base_require}});
  if (!runtime.has_plain_globals())
    open_library(L, LUA_GNAME, luaopen_base,
                 {{"rawget", base_rawget}, {"rawset", base_rawset}, {"setmetatable", base_setmetatable}});
  open_library(L, LUA_COLIBNAME, luaopen_coroutine,
               {{"resume", coroutine_resume}, {"wrap", coroutine_wrap}, {"close", coroutine_close}});
  open_library(L, LUA_MATHLIBNAME, luaopen_math, {{"random", math_random}, {"randomseed", math_randomseed}});
  open_library(L, LUA_STRLIBNAME, luaopen_string, {{"gmatch", string_gmatch}});
  open_library(L, LUA_TABLIBNAME, luaopen_table, {{"sort", table_sort}});
  open_library(L, LUA_UTF8LIBNAME, luaopen_utf8, {});
  open_library(L, LUA_LOADLIBNAME, open_package, {});
  open_library(L, LUA_OSLIBNAME, has_library(runtime, "os") ? luaopen_os : open_clock, {});
  watch_clocks(L);
  if (has_library(runtime, "os")) {
    lua_getglobal(L, LUA_OSLIBNAME);
    lua_getfield(L, -1, "exit");
    Runtime::of(L).exit = lua_tocfunction(L, -1);
    lua_pop(L, 2);
    open_library(L, LUA_OSLIBNAME, luaopen_os, {{"exit", exit_after_saves}});
  }
  if (has_library(runtime, "io")) open_library(L, LUA_IOLIBNAME, luaopen_io, {});
  if (has_library(runtime, "debug")) open_library(L, LUA_DBLIBNAME, luaopen_debug, {});
  lua_getglobal(L, LUA_STRLIBNAME);
  lua_getfield(L, -1, "find");
  keep_string_find(L);
  lua_pop(L, 1);
}

}  // namespace moonstate::detail
