local game = require "@moonstate/game"

fighters = { { name = "left", hp = 100 }, { name = "right", hp = 100 } }

function strike(player)
  game.wait(2)
  local other = fighters[3 - player]
  other.hp = other.hp - math.random(4, 9)
end
