-- A script that was written for its engine, with no thought of saves.
local goods = require "goods"

local visits = 0
stock = {}

local function haggle(item)
  for offer = item.price, item.price - 2, -1 do
    say(("%s for %d?"):format(item.id, offer))
    wait(1)
    if math.random(3) == 1 then return offer end
  end
  error("no deal", 0)
end

start(function()
  for name in ("Ann Bo Cy"):gmatch("%a+") do
    visits = visits + 1
    local item = goods[math.random(#goods)]
    local sold, price = pcall(haggle, item)
    if sold then stock[item.id] = (stock[item.id] or 0) - 1 end
    say(("%s, visit %d: %s"):format(name, visits, price))
    wait(2)
  end
end)

local seconds = coroutine.wrap(function()
  for count = 1, math.huge do coroutine.yield(count) end
end)

function update()
  if seconds() % 4 == 0 then say("The bell rings.") end
end
