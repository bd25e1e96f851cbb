// An engine with its own lua_State, C API bindings and scheduler. The lines that mention `saver` give it
// saves.
//
// usage: moonstate_own_state DATA TICKS [SAVE [LOAD]]
#include <iostream>
#include <moonstate/detail/lua.hpp>
#include <moonstate/saver.hpp>

namespace {

/// Adds to the scheduler's list of `{coroutine, ticks left}`.
int start(lua_State* L) {
  luaL_checktype(L, 1, LUA_TFUNCTION);
  lua_getfield(L, LUA_REGISTRYINDEX, "tasks");
  lua_createtable(L, 2, 0);
  lua_State* thread = lua_newthread(L);
  lua_pushvalue(L, 1);
  lua_xmove(L, thread, 1);
  lua_rawseti(L, -2, 1);
  lua_rawseti(L, -2, luaL_len(L, -2) + 1);
  return 0;
}

int wait(lua_State* L) {
  luaL_checkinteger(L, 1);
  return lua_yield(L, 1);
}

int say(lua_State* L) {
  const char* line = luaL_checkstring(L, 1);
  std::cout << line << '\n';
  return 0;
}

void check(lua_State* L, int status) {
  if (status != LUA_OK && status != LUA_YIELD) throw std::runtime_error(lua_tostring(L, -1));
}

void tick(lua_State* L) {
  lua_getfield(L, LUA_REGISTRYINDEX, "tasks");
  for (lua_Integer i = 1; lua_rawgeti(L, 1, i) == LUA_TTABLE; ++i, lua_settop(L, 1)) {
    lua_rawgeti(L, 2, 1);
    lua_rawgeti(L, 2, 2);
    lua_State* thread = lua_tothread(L, 3);
    lua_Integer ticks = lua_tointeger(L, 4) - 1;
    if (ticks <= 0 && (lua_status(thread) == LUA_YIELD || lua_gettop(thread) != 0)) {
      int results = 0;
      check(thread, lua_resume(thread, L, 0, &results));
      ticks = results == 0 ? 0 : lua_tointeger(thread, -1);
      lua_pop(thread, results);
    }
    lua_pushinteger(L, std::max<lua_Integer>(ticks, 0));
    lua_rawseti(L, 2, 2);
  }
  lua_settop(L, 0);
  lua_getglobal(L, "update");
  check(L, lua_pcall(L, 0, 0, 0));
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) throw std::runtime_error("usage: moonstate_own_state DATA TICKS [SAVE [LOAD]]");
  const std::string data = argv[1];
  const std::unique_ptr<lua_State, decltype(&lua_close)> state(luaL_newstate(), lua_close);
  lua_State* L = state.get();
  luaL_openlibs(L);
  lua_register(L, "start", start);
  lua_register(L, "wait", wait);
  lua_register(L, "say", say);
  check(L, luaL_dostring(L, "math.randomseed(7)"));
  lua_getglobal(L, "package");
  lua_pushstring(L, (data + "/?.lua").c_str());
  lua_setfield(L, -2, "path");
  lua_pop(L, 1);

  moonstate::Saver saver(L, moonstate::Source::folder(data));
  saver.push_kept();
  lua_setfield(L, LUA_REGISTRYINDEX, "tasks");
  const auto save = argc > 4 ? std::optional(moonstate::Snapshot::read(argv[4])) : std::nullopt;
  if (save) saver.begin_load(*save);
  check(L, luaL_dofile(L, (data + "/main.lua").c_str()));
  saver.end_boot();
  if (save) {
    for (const std::string& line : saver.restore(*save).lines()) std::cerr << line << '\n';
  }

  for (int left = std::stoi(argv[2]); left > 0; --left) tick(L);
  if (argc > 3) saver.capture().write(argv[3]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
