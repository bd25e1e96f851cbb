-- Play it:           moonstate run . --input input.jsonl --ticks 10
-- Check for changes: moonstate run . --input input.jsonl --ticks 10 --expect golden.json
local game = require "@moonstate/game"

-- Globals are the game's state, and are saved. One that play leaves alone, like this price, follows a patch.
room_price = 3
gold = 10

function enter()
  print("You come to an inn with " .. gold .. " gold.")
end

-- An event of input.jsonl starts the function of its name. It may wait, and the game may be saved meanwhile.
function rent()
  print("Innkeeper: That is " .. room_price .. " gold.")
  game.wait(2)
  gold = gold - room_price
  print("Innkeeper: Sleep well. You have " .. gold .. " gold left.")
end

function gamble(stake)
  if stake > gold then return print("You cannot stake that much.") end
  local roll = math.random(6)
  gold = gold + (roll == 6 and 5 * stake or -stake)
  print("You roll a " .. roll .. ", and have " .. gold .. " gold.")
end
