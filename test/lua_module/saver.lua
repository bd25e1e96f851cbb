-- usage: lua5.4 saver.lua BUILD_FOLDER plain|hooks
-- It dumps and saves, then runs itself again to load what it wrote.
package.cpath = arg[1] .. "/?.so"
local root, file = arg[0]:match("^(.*)/"), arg[1] .. "/lua_saver_" .. arg[2] .. ".sav"
package.path = root .. "/?.lua"
_G.LIGHT = debug.upvalueid(function() return root end, 1)

local diary = {
  save = function(stream) return stream:seek("set") and stream:read("a") end,
  load = function(text) return io.tmpfile():write(text) end,
}
local stdout = io.stdout
local saver = require("moonstate").saver { root = root, userdata = arg[2] ~= "plain" and { ["FILE*"] = diary } or nil }
local kinds = require "kinds"
local count = 0
function _G.counted() count = count + 1 return count end
saver:end_boot()

local function fails(cause, ...)
  local ok, message = pcall(...)
  assert(not ok and message:find(cause, 1, true), message)
end

local function check(values)
  for place, kind in ipairs(kinds) do
    assert(values[place] == false or kind.check(values[place]), kind.name)
  end
end

local function make_all()
  local values = {}
  for place, kind in ipairs(kinds) do
    values[place] = (kind.name == "a userdata with hooks") == (arg[2] ~= "plain") and kind.make()
  end
  return values
end

if arg[3] == "load" then
  local stream = assert(io.open(file, "rb"))
  local dumped, saved = string.unpack("s4s4", stream:read("a"))
  stream:close()
  check(saver:undump(dumped))
  if arg[2] == "plain" then
    assert(#saver:load(saved).lines == 0 and count == 2 and _G.counted() == 3)
    check(_G.values)
  end
  return
end

check(saver:undump(coroutine.wrap(saver.dump)(saver, make_all())))
_G.counted()
_G.counted()
_G.values = make_all()
local stream = assert(io.open(file, "wb"))
stream:write(string.pack("s4s4", saver:dump(_G.values), arg[2] == "plain" and saver:save() or "")):close()
assert(os.execute(("%q %q %q %s load"):format(arg[-1], arg[0], arg[1], arg[2])))

assert(saver:undump(saver:dump(nil)) == nil and stdout == io.stdout)
fails("one value", saver.load, saver, saver:dump(1))
fails("already", saver.end_boot, saver)
fails("made during play", saver.dump, saver, load("return 1"))
fails("unknown option 'rot'", require("moonstate").saver, { rot = "." })
local archive, world = { ["pack/rules.lua"] = "local n = 0 function roll() n = n + 1 return n end" }, { hour = 1 }
local packed = require("moonstate").saver {
  source = { read = function(path) return archive[path] end, list = function() return {} end },
  saves = arg[1] .. "/lua_saver_slots_" .. arg[2],
  save_host = function() return world end,
  load_host = function(data) world = data end,
}
fails("newer Saver", saver.save, saver)
_G.settings = { volume = 1 }
packed:external("settings", "values", "counted", "LIGHT")
packed:load_chunk(archive["pack/rules.lua"], "@pack/rules.lua")()
packed:end_boot()
_G.roll()
local sum = packed:checksum()
require("@moonstate/game").save("quick")
assert(packed:serve()[1].slot == "quick")
_G.roll()
_G.settings.volume, world.hour = 9, 2
assert(packed:checksum() ~= sum and #packed:load_slot("quick").lines == 0)
assert(packed:checksum() == sum and _G.roll() == 2 and _G.settings.volume == 9 and world.hour == 1)
