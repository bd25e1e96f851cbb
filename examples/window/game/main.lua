-- Catch the falling stars. Change a number or a line here while the game runs, and it plays on with the change.
local game = require "@moonstate/game"
local screen = require "@engine/screen"

local WIDTH, GROUND = 640, 330

fall_speed, basket_speed = 2, 6
basket, stars, caught, speech = { x = WIDTH / 2 }, {}, 0, ""

local function drop_stars()
  while true do
    stars[#stars + 1] = { x = math.random(20, WIDTH - 20), y = 90, size = math.random(4, 8) }
    game.wait(math.random(10, 30))
  end
end

function enter()
  game.spawn(drop_stars)
  for _, line in ipairs { "The stars are falling!", "Save while I talk, then load.", "I will go on from that word." } do
    for letters = 1, #line do
      speech = line:sub(1, letters)
      game.wait(3)
    end
    game.wait(90)
  end
  speech = ""
end

---@param direction integer -1, 0 or 1
function update(_, direction)
  basket.x = math.max(30, math.min(WIDTH - 30, basket.x + (direction or 0) * basket_speed))
  for i = #stars, 1, -1 do
    local star = stars[i]
    star.y = star.y + fall_speed
    if star.y >= GROUND - 12 then
      if math.abs(star.x - basket.x) <= 36 then caught = caught + 1 end
      table.remove(stars, i)
    end
  end
end

-- It changes nothing, since the engine also draws while the game is wound back.
function draw()
  screen.box(0, GROUND, WIDTH, 30, 0x24402c)
  screen.disc(560, 130, 30, 0xe8e6d8)
  for _, star in ipairs(stars) do screen.disc(star.x, star.y, star.size, 0xffd75e) end
  screen.box(basket.x - 30, GROUND - 14, 60, 14, 0xc9844a)
  screen.text(520 - 8 * #speech, 126, speech, 0xe8e6d8)
  screen.text(12, GROUND + 11, "Stars caught: " .. caught, 0xffffff)
end
