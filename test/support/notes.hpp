#pragma once

#include <moonstate/detail/lua.hpp>
#include <moonstate/userdata.hpp>

namespace support {

/// A type bound by the C API, whose bytes own memory: `note(text)`, `:read()`, `:write(text)`, `:pin(value)`.
struct Note {
  static inline int alive = 0;

  static std::string& at(lua_State* L, int index) {
    return *static_cast<std::string*>(luaL_checkudata(L, index, "Note"));
  }

  static void push(lua_State* L, std::string_view text) {
    new (lua_newuserdatauv(L, sizeof(std::string), 1)) std::string(text);
    ++alive;
    luaL_setmetatable(L, "Note");
  }

  static void bind(lua_State* state) {
    const std::array<luaL_Reg, 5> methods = {
        {{"read",
          [](lua_State* L) { return lua_pushstring(L, at(L, 1).c_str()), lua_getiuservalue(L, 1, 1), 2; }},
         {"write", [](lua_State* L) { return at(L, 1).assign(luaL_checkstring(L, 2)).reserve(100), 0; }},
         {"pin", [](lua_State* L) { return lua_setiuservalue(L, 1, 1), 0; }},
         {"__gc", [](lua_State* L) { return std::destroy_at(&at(L, 1)), --alive, 0; }},
         {nullptr, nullptr}}};
    luaL_newmetatable(state, "Note");
    luaL_setfuncs(state, methods.data(), 0);
    lua_setfield(state, -1, "__index");
    lua_register(state, "note", [](lua_State* L) {
      push(L, luaL_checkstring(L, 1));
      return 1;
    });
    push(state, "base");
    lua_setglobal(state, "diary");
  }

  static moonstate::UserdataType hooks() {
    return moonstate::UserdataType::saved(
        "Note", [](lua_State* L, int index) { return at(L, index); },
        [](lua_State* L, const nlohmann::json& text) {
          if (text == "bad") throw std::runtime_error("no such note");
          push(L, text.get_ref<const std::string&>());
        });
  }
};

}  // namespace support
