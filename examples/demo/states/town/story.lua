local game = require "@moonstate/game"
local Fighter = require "@lib/fighter"
local stage = require "@lib/stage"

function enter()
  game.shared.hero = Fighter.new("Wren", 20, 4)
  game.shared.gold = 12
  stage.narrate("Dusk in Moonwell.")
  game.wait_for("quest_given")
  for _, sign in ipairs { "The lamps gutter.", "The well begins to glow.", "Something climbs out." } do
    stage.narrate(sign)
    game.wait(2)
  end
  game.push("battle", { enemy = Fighter.new("the well wight", 14, 3) })
end

---Only some of the town's people have something to say; the rest get the default action.
---@param name string
function talk(name)
  if not game.call(name, "on_talk") then stage.narrate("The " .. name .. " ignores you.") end
end

function shop()
  game.push("shop")
end

---@param result? { won: boolean }
function resume(result)
  if not result then return end
  stage.say("guard", result.won and "The well is quiet. Thank you." or "Get up. We will try again tomorrow.")
  stage.narrate("The end.")
  game.pop()
end
