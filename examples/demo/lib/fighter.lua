---@class Fighter
---@field name string
---@field hp integer
---@field power integer
local Fighter = {}
Fighter.__index = Fighter

---@param name string
---@param hp integer
---@param power integer
---@return Fighter
function Fighter.new(name, hp, power)
  return setmetatable({ name = name, hp = hp, power = power }, Fighter)
end

---@param other Fighter
---@return integer damage
function Fighter:strike(other)
  local damage = math.random(1, self.power)
  other.hp = math.max(other.hp - damage, 0)
  return damage
end

return Fighter
