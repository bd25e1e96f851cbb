// `require "moonstate"` for plain Lua hosts. It uses the Lua of the program that loads it.
#include <moonstate/detail/lua.hpp>
#include <moonstate/serializer.hpp>

namespace {

constexpr int permanents = 3;

int push_string(lua_State* L) {
  const auto* text = static_cast<const std::string_view*>(lua_touserdata(L, 1));
  lua_pushlstring(L, text->data(), text->size());
  return 1;
}

/// Pushes the text or an error, and says which; it cannot raise past the caller's destructors.
bool try_push(lua_State* L, std::string_view text) {
  lua_pushcfunction(L, push_string);
  lua_pushlightuserdata(L, &text);
  return lua_pcall(L, 1, 1, 0) == LUA_OK;
}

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
    const std::string_view key = lua_type(L, -2) == LUA_TSTRING ? lua_tostring(L, -2) : "?";
    const lua_Integer number = lua_tointeger(L, -1);
    if (key == "permanents") continue;
    if (key != "save_bytes" && key != "nesting")
      luaL_error(L, "unknown option '%s': there are permanents, save_bytes and nesting", key.data());
    if (number < 1 || number > lua_Integer{1} << 31)
      luaL_error(L, "the option '%s' is out of range", key.data());
    if (key == "nesting") {
      limits.nesting = static_cast<int>(number);
    } else {
      limits.save_bytes = static_cast<std::size_t>(number);
    }
  }
  lua_getfield(L, 2, "permanents");
  return limits;
}

/// `work` leaves its result on top, or an error and returns false.
template <typename Work>
int run(lua_State* L, Work work) {
  const moonstate::Limits limits = read_options(L);
  try {
    if (work(limits, lua_isnil(L, permanents) ? 0 : permanents)) return 1;
  } catch (const std::exception& error) {
    try_push(L, error.what());
  }
  return lua_error(L);
}

int dump(lua_State* L) {
  luaL_checkany(L, 1);
  return run(L, [L](const moonstate::Limits& limits, int names) {
    return try_push(L, moonstate::capture(L, 1, names).to_bytes(limits));
  });
}

int load(lua_State* L) {
  luaL_checktype(L, 1, LUA_TSTRING);
  return run(L, [L](const moonstate::Limits& limits, int names) {
    moonstate::restore(L, moonstate::Snapshot::from_bytes({lua_tostring(L, 1), lua_rawlen(L, 1)}, limits),
                       names);
    return true;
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
  lua_createtable(L, 0, 2);
  lua_pushcfunction(L, dump);
  lua_setfield(L, -2, "dump");
  lua_pushcfunction(L, load);
  lua_setfield(L, -2, "load");
  return 1;
}
