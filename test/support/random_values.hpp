#pragma once

namespace support {

/// Lua: `build(seed, shuffle)` makes a random graph, with its keys inserted in an order that `shuffle` picks,
/// and `same(a, b)` compares two graphs, sharing included.
inline constexpr const char* random_values = R"lua(
  function build(seed, shuffle)
    math.randomseed(seed)
    local scalars = { 0, 1, 2, 3, -1, 3.0 + 0.5, 2.0 ^ 70, -0.0, 7.0, 1 / 0, 0 / 0, math.mininteger, math.maxinteger, 5e-324,
                      true, false, "", "id", "$ref", "$$", "a\0b", "\xff\xfe", "é\n\"", "1", ("x"):rep(100) }
    local tables, entries = {}, {}
    for i = 1, math.random(1, 12) do tables[i] = { serial = i } end
    local function any() return math.random(3) == 1 and tables[math.random(#tables)] or scalars[math.random(#scalars)] end
    for _, t in ipairs(tables) do
      local taken = {}
      for i = 1, math.random(0, 8) do
        local key = math.random(2) == 1 and i or any()
        if key == key and not taken[key] then taken[key], entries[#entries + 1] = true, { t, key, any() } end
      end
      if math.random(4) == 1 then setmetatable(t, tables[math.random(#tables)]) end
    end
    math.randomseed(shuffle)
    while #entries > 0 do rawset(table.unpack(table.remove(entries, math.random(#entries)))) end
    return tables[1]
  end
  function same(a, b, seen)
    seen = seen or {}
    if math.type(a) == "float" then return math.type(b) == "float" and string.pack("d", a) == string.pack("d", b) end
    if type(a) ~= "table" or type(b) ~= "table" then return a == b and math.type(a) == math.type(b) end
    if seen[a] or seen[b] then return seen[a] == b end
    seen[a], seen[b] = b, a
    local by_serial, count = {}, 0
    for key in next, b do count = count + 1 if type(key) == "table" then by_serial[key.serial] = key end end
    for key, value in next, a do
      local twin = key
      if type(key) == "table" then twin = by_serial[key.serial] end
      count = count - 1
      if twin == nil or not same(key, twin, seen) or not same(value, rawget(b, twin), seen) then return false end
    end
    return count == 0 and same(getmetatable(a), getmetatable(b), seen)
  end
)lua";

}  // namespace support
