-- usage: lua5.4 module.lua BUILD_FOLDER
package.cpath = arg[1] .. "/?.so"
local moonstate = require "moonstate"

assert(#moonstate.load(moonstate.dump { "hero", nil, 50 }) == 3)

local Class = {}
local value = setmetatable({ 1, 2.0, say = print }, Class)
value.self = value
local options = { permanents = { print = print, Class = Class } }
local copy = moonstate.load(moonstate.dump(value, options), options)
assert(copy.self == copy and copy.say == print and getmetatable(copy) == Class and math.type(copy[2]) == "float")
assert(moonstate.load(moonstate.dump(nil)) == nil and moonstate.load(moonstate.dump(false)) == false)

local function fails(cause, ...)
  local ok, message = pcall(...)
  assert(not ok and message:find(cause, 1, true), message)
end
fails("value.say", moonstate.dump, value)
fails('"Class"', moonstate.load, moonstate.dump(value, options), { permanents = { print = print } })
fails("cut short", moonstate.load, moonstate.dump({}):sub(1, -2))
fails("unknown option 'permanent'", moonstate.dump, {}, { permanent = {} })
fails("limit of 10 bytes", moonstate.dump, {}, { save_bytes = 10 })
assert(collectgarbage("isrunning"))

local maps = io.open("/proc/self/maps")
assert(not (maps and maps:read("a"):find("liblua", 1, true)), "the module has linked a second Lua")

local definitions = assert(io.open(arg[0]:gsub("module.lua$", "../../editors/luals/moonstate.lua"), "r")):read("a")
for prefix, functions in pairs { ["moonstate."] = moonstate, ["Saver:"] = getmetatable(moonstate.saver()).__index } do
  for name in pairs(functions) do
    assert(definitions:find("function " .. prefix .. name .. "(", 1, true), name .. " has no definition")
  end
end
