local game = require "@moonstate/game"

local rings = 0

function ring()
  rings = rings + 1
  print(("ring %d at volume %d"):format(rings, volume))
  set_alarm(ring)
  game.save("auto")
end

function start() set_alarm(ring) end
