-- One value of each kind that a saver of whole states is expected to keep, with a check for its copy.
local kinds = {}

local function kind(name, make, check) kinds[#kinds + 1] = { name = name, make = make, check = check } end

local function suspended(body, ...)
  local thread = coroutine.create(body)
  assert(coroutine.resume(thread, ...))
  return thread
end

local function resumed(thread, ...) return select(2, assert(coroutine.resume(thread, ...))) end

kind("scalars", function() return table.pack(nil, false, true, 7, 7.0, "a\0\xff") end, function(v)
  return v[1] == nil and v[2] == false and v[3] and math.type(v[5]) == "float" and v[6] == "a\0\xff"
end)
kind("not a number", function() return { 0 / 0 } end, function(v) return v[1] ~= v[1] end)
kind("permanents", function() return { print, string, io.stdout, _G, _G.LIGHT } end, function(v)
  return v[1] == print and v[2] == string and v[3] == io.stdout and v[4] == _G and type(v[5]) == "userdata"
end)
kind("cycles and shared tables", function()
  local a, shared = {}, {}
  a.other = { other = a, shared = shared }
  a[shared] = shared
  return a
end, function(v) return v.other.other == v and v[v.other.shared] == v.other.shared end)
kind("a metatable", function()
  local n = 21
  return setmetatable({}, { __call = function() return n end, __newindex = error })
end, function(v) return v() == 21 and not pcall(function() v.x = 1 end) end)
kind("a table that says what to leave out", function()
  return setmetatable({ kept = 1, cache = io.tmpfile() }, { __transient = { cache = true } })
end, function(v) return v.kept == 1 and v.cache == nil end)
kind("a userdata with hooks", function()
  local file = io.tmpfile()
  file:write("dear diary")
  return { file, file }
end, function(v) return v[1] == v[2] and v[1]:seek("set") == 0 and v[1]:read("a") == "dear diary" end)
kind("a function", function() return function() return 4 end end, function(v) return v() == 4 end)
kind("an environment", function()
  local _ENV = { answer = 42 } -- luacheck: ignore
  return function() return answer end -- luacheck: ignore
end, function(v) return v() == 42 end)
kind("closures", function()
  local function holding(x) return function() return function() return x end end end
  return { holding(11), holding(nil) }
end, function(v) return v[1]()() == 11 and v[2]()() == nil end)
kind("a cycle through upvalues", function()
  local t = {}
  function t.get() return t end
  return t
end, function(v) return v.get() == v end)
kind("a shared upvalue", function()
  local n = 0
  return { function() n = n + 1 end, function() return n end }
end, function(v) return v[1]() == nil and v[2]() == 1 end)
kind("debug information", function()
  local named = 1
  return function() return named end
end, function(v) return debug.getupvalue(v, 1) == "named" and debug.getinfo(v).short_src:find("kinds.lua") end)
kind("coroutines: suspended, fresh and dead", function()
  return { suspended(function(a) return a + coroutine.yield() end, 1), coroutine.create(math.abs), suspended(os.time) }
end, function(v) return resumed(v[1], 2) == 3 and resumed(v[2], -4) == 4 and coroutine.status(v[3]) == "dead" end)
kind("an open upvalue", function()
  local t = {}
  t.thread = suspended(function()
    local n = 1
    function t.set(to) n = to end
    coroutine.yield()
    return n
  end)
  return t
end, function(v) return v.set(5) == nil and resumed(v.thread) == 5 end)
kind("a yield across pcall", function()
  return suspended(function() return pcall(function() error(coroutine.yield(), 0) end) end)
end, function(v) return select(2, resumed(v, "late")) == "late" end)
kind("a yield across xpcall", function()
  return suspended(function() return xpcall(function() error(coroutine.yield(), 0) end, string.upper) end)
end, function(v) return select(2, resumed(v, "late")) == "LATE" end)
kind("a yield in a metamethod", function()
  local odd = setmetatable({}, { __lt = function() return coroutine.yield() end })
  return suspended(function() return odd < odd and "less" or "not" end)
end, function(v) return resumed(v, true) == "less" end)
kind("a deep stack and tail calls", function()
  local function deep(n) return n == 0 and coroutine.yield() or 1 + deep(n - 1) end
  local function tail(n)
    if n == 0 then return deep(100) end
    return tail(n - 1)
  end
  return suspended(tail, 100)
end, function(v) return resumed(v, 1) == 101 end)
kind("a coroutine that has a hook", function()
  local thread = suspended(function() return coroutine.yield() end)
  debug.sethook(thread, function() end, "l")
  return thread
end, function(v) return resumed(v, 3) == 3 end)
kind("wrap, gmatch and ipairs", function()
  local step = coroutine.wrap(function()
    for _, line in ipairs { "^a ^b", "^c" } do
      for word in line:gmatch("^(%a)") do coroutine.yield(word) end
    end
  end)
  step()
  return step
end, function(v) return v() == "b" and v() == "c" and v() == nil end)

return kinds
