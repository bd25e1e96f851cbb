-- Game-shaped states, the same in every run.
local workloads = {}

---@param state integer
---@return fun(sides: integer): integer
local function die(state)
  return function(sides)
    state = state * 48271 % 0x7fffffff
    return 1 + state % sides
  end
end

local kinds = { "goblin", "wolf", "guard", "merchant", "slime", "archer" }
local goods = { "potion", "arrow", "coin", "rope", "torch", "bread", "gem", "key" }

---Records of eight fields, with about six and a half tables each.
function workloads.entities(count)
  local roll, all = die(1), {}
  local function coordinate() return roll(1000000) / 997 end
  for id = 1, count do
    local bag = {}
    for slot = 1, roll(4) do bag[slot] = { item = goods[roll(#goods)], count = roll(20) } end
    all[id] = {
      id = id, name = "npc_" .. id, kind = kinds[roll(#kinds)], alive = roll(10) ~= 1, hp = roll(100),
      pos = { x = coordinate(), y = coordinate() }, stats = { str = roll(18), dex = roll(18), wis = roll(18) },
      bag = bag,
    }
  end
  return all
end

---A square of small integers that come in runs.
function workloads.tiles(side)
  local roll, map = die(2), {}
  for y = 1, side do
    local tile = 1
    map[y] = {}
    for x = 1, side do
      tile = roll(8) == 1 and roll(40) or tile
      map[y][x] = tile
    end
  end
  return map
end

function workloads.chain(length)
  local head
  for i = 1, length do head = { value = i, next = head } end
  return head
end

local Actor = {}
Actor.__index = Actor

function Actor:live(game)
  while true do
    for _, pause in ipairs { 1000, 2000 } do
      game.wait(pause + self.id % 100)
      self.count()
    end
  end
end

---A ring of objects of a class, each with a closure and a task that waits.
function workloads.actors(count)
  local game, ring = require "@moonstate/game", {}
  for id = 1, count do
    local deeds = 0
    ring[id] = setmetatable({ id = id, friend = ring[id - 1], count = function() deeds = deeds + 1 end }, Actor)
    game.spawn(Actor.live, ring[id], game)
  end
  ring[1].friend = ring[count]
  return ring
end

function workloads.deep_copy(value)
  local copies = {}
  local function copy(original)
    if type(original) ~= "table" then return original end
    if copies[original] then return copies[original] end
    local result = {}
    copies[original] = result
    for key, item in next, original do result[key] = copy(item) end
    return result
  end
  return copy(value)
end

return workloads
