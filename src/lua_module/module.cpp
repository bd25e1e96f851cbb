// `require "moonstate"` for plain Lua hosts. It uses the Lua of the program that loads it.
#include <moonstate/serializer.hpp>

#include "calls.hpp"

using namespace moonstate::lua_module;

namespace {

constexpr int permanents = 3;

/// Reads `options`, at 2, and leaves its permanents at 3.
moonstate::Limits read_options(lua_State* L) {
  lua_settop(L, 2);
  moonstate::Limits limits;
  if (lua_isnil(L, 2)) {
    lua_pushnil(L);
    return limits;
  }
  luaL_checktype(L, 2, LUA_TTABLE);
  for (lua_pushnil(L); lua_next(L, 2) != 0; lua_pop(L, 1)) {
    if (const std::string_view key = text_in(L, -2); key != "permanents" && !read_limit(L, limits))
      luaL_error(L, "unknown option '%s': there are permanents, save_bytes and nesting", key.data());
  }
  lua_getfield(L, 2, "permanents");
  return limits;
}

int names_index(lua_State* L) { return lua_isnil(L, permanents) ? 0 : permanents; }

int dump(lua_State* L) {
  luaL_checkany(L, 1);
  const moonstate::Limits limits = read_options(L);
  return results_of(L,
                    [&] { return give_text(L, moonstate::capture(L, 1, names_index(L)).to_bytes(limits)); });
}

int load(lua_State* L) {
  luaL_checktype(L, 1, LUA_TSTRING);
  const moonstate::Limits limits = read_options(L);
  return results_of(L, [&] {
    moonstate::restore(L, moonstate::Snapshot::from_bytes(text_in(L, 1), limits), names_index(L));
    return 1;
  });
}

}  // namespace

#ifdef _WIN32
#define MOONSTATE_EXPORT __declspec(dllexport)
#else
#define MOONSTATE_EXPORT __attribute__((visibility("default")))
#endif

extern "C" MOONSTATE_EXPORT int luaopen_moonstate(lua_State* L) {
  luaL_checkversion(L);
  lua_createtable(L, 0, 3);
  lua_pushcfunction(L, new_saver);
  lua_setfield(L, -2, "saver");
  lua_pushcfunction(L, dump);
  lua_setfield(L, -2, "dump");
  lua_pushcfunction(L, load);
  lua_setfield(L, -2, "load");
  return 1;
}
