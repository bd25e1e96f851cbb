local audio = require "@engine/audio"
local game = require "@moonstate/game"
local world = require "@engine/world"

coins = 0

---@return Entity
local function drop_coin()
  return world.spawn("$", math.random(0, world.width - 1), math.random(0, world.height - 1))
end

---A task: it is saved, loaded and rewound in the middle of its round.
---@param rat Entity
local function patrol(rat)
  while true do
    for _, direction in ipairs { 1, -1 } do
      for _ = 1, 8 do
        game.wait(1)
        rat:move(direction, 0)
      end
    end
  end
end

function enter()
  coin = world.spawn("$", 5, 3)
  rat = world.spawn("r", 8, 1)
  hero = world.spawn("@", 2, 3)
  game.spawn(patrol, rat)
end

---@param dx integer
---@param dy integer
function step(dx, dy)
  hero:move(dx, dy)
end

---@param other Entity
---@return boolean
local function hero_meets(other)
  return hero.x == other.x and hero.y == other.y
end

function update()
  if hero_meets(coin) then
    audio.play("clink")
    coins = coins + 1
    coin:remove()
    coin = drop_coin()
  end
  if hero_meets(rat) and coins > 0 then
    audio.play("squeak")
    coins = coins - 1
  end
end

function draw()
  print(("Coins: %d. Pick up the $, and mind the rat."):format(coins))
end
