-- A game written as most are: global classes and settings, small records, timers keyed by object, a sort for drawing.
-- luacheck: allow defined, ignore 131

SIZE, DAY = 64, 240
luck, harvest = 7, 0

function dice(sides)
  luck = luck * 16807 % 2147483647
  return 1 + luck % sides
end

function wrap(value) return value - math.floor(value / SIZE) * SIZE end

Villager = {}
Villager.__index = Villager

function Villager.new(id)
  local needs = { food = dice(9), rest = dice(9), talk = dice(9), work = dice(9), warmth = dice(9) }
  return setmetatable({ id = id, x = dice(SIZE), y = dice(SIZE), heading = dice(628) / 100, needs = needs }, Villager)
end

function Villager:weariness()
  local total = 0
  for _, level in pairs(self.needs) do total = total + level end
  return total
end

function Villager:walk()
  local pace = math.min(1, 10 / self:weariness())
  self.x, self.y = wrap(self.x + math.cos(self.heading) * pace), wrap(self.y + math.sin(self.heading) * pace)
  return math.floor(self.x / 4) * SIZE + math.floor(self.y / 4)
end

villagers, chats = {}, {}
for id = 1, 250 do table.insert(villagers, Villager.new(id)) end

function play_day(ticks)
  for _ = 1, ticks or DAY do
    local squares, sprites = {}, {}
    for _, villager in ipairs(villagers) do
      local square = villager:walk()
      if squares[square] and not chats[villager] then
        chats[villager] = { left = dice(20), finish = function() villager.heading = villager.heading + 2 end }
      end
      squares[square] = villager
      table.insert(sprites, villager)
    end
    for villager, chat in pairs(chats) do
      chat.left = chat.left - 1
      if chat.left == 0 then
        chat.finish()
        chats[villager] = nil
      end
    end
    table.sort(sprites, function(a, b) return a.y < b.y or (a.y == b.y and a.id < b.id) end)
    harvest = harvest + sprites[1].id
  end
end
