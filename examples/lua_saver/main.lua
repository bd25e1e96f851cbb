-- A plain Lua program that keeps its place from one run to the next.
-- usage: lua5.4 main.lua SAVES_FOLDER [continue]
local root = arg[0]:match("^(.*)[/\\]") or "."
package.path = root .. "/?.lua;" .. package.path

local saver = require("moonstate").saver { root = root, saves = arg[1], ordered_pairs = true }
local voyage = require "voyage"
saver:external(voyage.settings)
saver:end_boot()

if arg[2] == "continue" then
  for _, line in ipairs(saver:load_slot("auto").lines) do io.stderr:write(line, "\n") end
end

for _ = 1, 2 do
  voyage.sail()
  for _, served in ipairs(saver:serve()) do assert(not served.error, served.error) end
end
print(("checksum %016x"):format(saver:checksum()))
