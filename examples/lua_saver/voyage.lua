local game = require "@moonstate/game"

local voyage = { settings = { prefix = "log:" } }

---@type fun()
voyage.sail = coroutine.wrap(function()
  for day = 1, math.huge do
    print(voyage.settings.prefix, "day " .. day)
    game.save("auto", { day = day })
    coroutine.yield()
  end
end)

return voyage
