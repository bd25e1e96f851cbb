-- From a checkout: luarocks --lua-version 5.4 make cmake/moonstate-dev-1.rockspec
rockspec_format = "3.0"
package = "moonstate"
version = "dev-1"
source = { url = "." }
description = {
  summary = "Dump and load Lua values, with sharing and cycles, as compressed canonical JSON",
  license = "MIT",
}
dependencies = { "lua ~> 5.4" }
build = {
  type = "cmake",
  variables = {
    CMAKE_UNITY_BUILD = "ON",
    LUA_INCLUDE_DIR = "$(LUA_INCDIR)",
    MOONSTATE_COMMAND = "OFF",
    MOONSTATE_EXAMPLES = "OFF",
    MOONSTATE_INSTALL = "OFF",
    MOONSTATE_ROCK_FOLDER = "$(LIBDIR)",
  },
}
