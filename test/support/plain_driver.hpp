#pragma once

#include <moonstate/detail/lua.hpp>
#include <moonstate/driver.hpp>

namespace support {

using moonstate::Driver, moonstate::Saver, moonstate::Source;

inline void call_global(lua_State* L, const char* name) {
  lua_getglobal(L, name);
  lua_insert(L, 1);
  lua_call(L, lua_gettop(L) - 1, 0);
}

inline Driver plain_driver() {
  return {[] {
            lua_State* L = Saver::new_state();
            luaL_openlibs(L);
            return L;
          },
          [](lua_State* L, Saver& saver, const Source& source) {
            saver.load_chunk(source.read("main.lua").value(), "@main.lua");
            lua_call(L, 0, 0);
          },
          [](lua_State* L, const std::string& event) { call_global(L, event.c_str()); },
          [](lua_State* L, std::int64_t) { call_global(L, "update"); }};
}

}  // namespace support
