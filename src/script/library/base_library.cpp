#include "script/library/base_library.hpp"

#include "common/hash.hpp"
#include "script/library/environment.hpp"
#include "script/modules/modules.hpp"
#include "script/runtime.hpp"

namespace moonstate::detail {
namespace {

int base_print(lua_State* L) {
  const int count = lua_gettop(L);
  luaL_Buffer line;
  luaL_buffinit(L, &line);
  for (int i = 1; i <= count; ++i) {
    if (i > 1) luaL_addchar(&line, '\t');
    luaL_tolstring(L, i, nullptr);
    luaL_addvalue(&line);
  }
  luaL_pushresult(&line);
  Runtime& runtime = Runtime::of(L);
  if (!runtime.is_muted) guarded(L, [&] { runtime.world.print(text_at(L, -1)); });
  return 0;
}

/// Replaces the reader function at 1 by all that it gives.
int gather_pieces(lua_State* L) {
  luaL_Buffer text;
  luaL_buffinit(L, &text);
  for (;;) {
    lua_pushvalue(L, 1);
    lua_call(L, 0, 1);
    if (!lua_isnil(L, -1) && lua_isstring(L, -1) == 0)
      return luaL_error(L, "reader function must return a string");
    if (lua_isnil(L, -1) || (lua_type(L, -1) == LUA_TSTRING && lua_rawlen(L, -1) == 0)) break;
    luaL_addvalue(&text);
  }
  lua_pop(L, 1);
  luaL_pushresult(&text);
  return 1;
}

/// A load repeats boot, so what `load` makes then has a name. Of the rest, only the place is noted.
void note_loaded_chunk(lua_State* L, std::string_view text, std::string_view chunk_name) {
  Runtime& runtime = Runtime::of(L);
  const int chunk = lua_gettop(L);
  if (runtime.counters->has_booted) {
    lua_Debug caller{};
    for (int level = 1; caller.currentline <= 0 && lua_getstack(L, level, &caller) != 0; ++level)
      lua_getinfo(L, "Sl", &caller);
    guarded(L, [&] {
      constexpr std::size_t most_sites = 4096;
      if (runtime.load_sites.size() >= most_sites) runtime.load_sites.clear();
      if (caller.currentline > 0)
        runtime.load_sites[std::hash<std::string_view>()(chunk_name)] = {
            *caller.source == '@' ? caller.source + 1 : caller.short_src, caller.currentline};
    });
  } else {
    const int chunks = push_kept(L, Kept::chunks);
    const auto hash = static_cast<lua_Integer>(Hash().add(text).value() >> 16);
    lua_pushfstring(L, "load#%I#%d", hash, guarded(L, [&] { return ++runtime.boot_loads[hash]; }));
    lua_pushvalue(L, chunk);
    lua_rawset(L, chunks);
  }
  lua_settop(L, chunk);
}

int base_load(lua_State* L) {
  const bool has_environment = !lua_isnone(L, 4);
  lua_settop(L, 4);
  const char* chunk_name = luaL_optstring(L, 2, lua_isstring(L, 1) != 0 ? lua_tostring(L, 1) : "=(load)");
  const bool takes_text = std::string_view(luaL_optstring(L, 3, "t")).find('t') != std::string_view::npos;
  int status = LUA_OK;
  if (lua_isstring(L, 1) != 0) {
    lua_tostring(L, 1);
    lua_pushvalue(L, 1);
  } else {
    luaL_checktype(L, 1, LUA_TFUNCTION);
    lua_pushcfunction(L, gather_pieces);
    lua_pushvalue(L, 1);
    status = lua_pcall(L, 1, 1, 0);
  }
  const std::string_view text = text_at(L, -1);
  if (status == LUA_OK)
    status = luaL_loadbufferx(L, text.data(), text.size(), chunk_name, takes_text ? "t" : "");
  if (status != LUA_OK) {
    lua_pushnil(L);
    lua_insert(L, -2);
    return 2;
  }
  if (has_environment) {
    lua_pushvalue(L, 4);
  } else {
    push_calling_environment(L);
  }
  lua_setupvalue(L, -2, 1);
  note_loaded_chunk(L, text, chunk_name);
  return 1;
}

bool has_library(const Runtime& runtime, std::string_view name) {
  return std::ranges::count(runtime.program->manifest().libraries, name) != 0 ||
         std::ranges::count(runtime.world.options().libraries, name) != 0;
}

void open_library(lua_State* L, const char* name, lua_CFunction open,
                  std::initializer_list<luaL_Reg> changes) {
  luaL_requiref(L, name, open, 1);
  for (const luaL_Reg& change : changes) {
    if (change.func == nullptr) {
      lua_pushnil(L);
    } else {
      lua_pushcfunction(L, change.func);
    }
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

template <std::size_t Place>
int read_clock(lua_State* L) {
  Runtime& runtime = Runtime::of(L);
  runtime.boot_notes.has_read_clock = true;
  return runtime.clocks[Place](L);
}

/// So that a seed which may have come from the time is known.
void watch_clocks(lua_State* L) {
  constexpr std::array<luaL_Reg, 3> watched = {
      {{"clock", read_clock<0>}, {"date", read_clock<1>}, {"time", read_clock<2>}}};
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
  push_kept(L, Kept::loaded);
  lua_setfield(L, -2, "loaded");
  lua_pushliteral(L, "/\n;\n?\n!\n-\n");
  lua_setfield(L, -2, "config");
  return 1;
}

}  // namespace

int finish_pcall(lua_State* L, int status, lua_KContext context) {
  if (status == LUA_OK || status == LUA_YIELD) return lua_gettop(L) - static_cast<int>(context);
  if (Vm::of(L).is_over_budget()) return lua_error(L);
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
               {{"dofile", nullptr},
                {"loadfile", nullptr},
                {"load", base_load},
                {"print", base_print},
                {"pcall", base_pcall},
                {"xpcall", base_xpcall},
                {"pairs", base_pairs},
                {"next", base_next},
                {"rawget", base_rawget},
                {"rawset", base_rawset},
                {"setmetatable", base_setmetatable},
                {"require", base_require}});
  open_library(L, LUA_COLIBNAME, luaopen_coroutine,
               {{"resume", coroutine_resume}, {"wrap", coroutine_wrap}, {"close", coroutine_close}});
  open_library(L, LUA_MATHLIBNAME, luaopen_math, {{"random", math_random}, {"randomseed", math_randomseed}});
  open_library(L, LUA_STRLIBNAME, luaopen_string, {{"gmatch", string_gmatch}});
  open_library(L, LUA_TABLIBNAME, luaopen_table, {{"sort", table_sort}});
  open_library(L, LUA_UTF8LIBNAME, luaopen_utf8, {});
  open_library(L, LUA_LOADLIBNAME, open_package, {});
  open_library(L, LUA_OSLIBNAME, has_library(runtime, "os") ? luaopen_os : open_clock, {});
  watch_clocks(L);
  if (has_library(runtime, "io")) open_library(L, LUA_IOLIBNAME, luaopen_io, {});
  if (has_library(runtime, "debug")) open_library(L, LUA_DBLIBNAME, luaopen_debug, {});
  lua_getglobal(L, LUA_STRLIBNAME);
  lua_getfield(L, -1, "find");
  keep_string_find(L);
  lua_pop(L, 1);
}

}  // namespace moonstate::detail
