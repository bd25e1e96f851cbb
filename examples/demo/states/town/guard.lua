local game = require "@moonstate/game"
local stage = require "@lib/stage"

local warnings = { "Halt. You are out late.", "Do you hear it? Under the square.", "Keep your sword close." }
local has_warned = false

function on_talk()
  if has_warned then return stage.say("guard", "I have said my piece.") end
  has_warned = true
  for number, line in ipairs(warnings) do
    stage.say("guard", ("%s (%d of %d)"):format(line, number, #warnings))
  end
  game.emit("quest_given")
end
