-- Cutscenes are plain functions that wait.
local game = require "@moonstate/game"

local stage = {}

---Prints a line, and gives the player time to read it.
---@param who string
---@param line string
function stage.say(who, line)
  print(("[%2d] %s: %s"):format(game.tick(), who, line))
  game.wait(2)
end

---@param line string
function stage.narrate(line)
  print(("[%2d] %s"):format(game.tick(), line))
end

return stage
