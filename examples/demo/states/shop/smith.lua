local game = require "@moonstate/game"
local stage = require "@lib/stage"

local price = 10

function enter()
  if game.shared.gold >= price then
    game.shared.gold = game.shared.gold - price
    game.shared.hero.power = game.shared.hero.power + 3
    stage.say("smith", "There. A keener edge, for ten gold.")
  else
    stage.say("smith", "Come back with gold.")
  end
  game.pop()
end
