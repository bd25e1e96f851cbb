local game = require "@moonstate/game"
local stage = require "@lib/stage"

---@param data { enemy: Fighter }
function enter(data)
  enemy = data.enemy
  local attacker, defender = game.shared.hero, enemy
  while attacker.hp > 0 do
    local damage = attacker:strike(defender)
    stage.narrate(("%s hits for %d; %s has %d left."):format(attacker.name, damage, defender.name, defender.hp))
    game.wait(1)
    attacker, defender = defender, attacker
  end
  game.pop { won = enemy.hp == 0 }
end
