// A game of the shape that real ones have: many functions, objects of classes, closures in timers, and boot's
// content.
#include "bench/bench.hpp"

namespace bench {
namespace {

using Files = std::map<std::string, std::string>;
constexpr int class_count = 60;

/// Fifty functions, and a table of content.
std::string class_file(int number) {
  std::string text = fmt::format(R"(local timers = require "lib.timers"
local Kind = {{ name = "kind{0}", frames = {{}} }}
Kind.__index = Kind
for i = 1, 120 do Kind.frames[i] = {{ x = i * 16, y = {0} * 16, w = 16, h = 16, sound = "step" .. i % 7 }} end
local made = 0
function Kind.new(x, y)
  made = made + 1
  local self = setmetatable({{ x = x, y = y, hp = 10 + made % 7, state = "idle", frame = Kind.frames[made % 120 + 1],
    speed = {{ x = math.random() - 0.5, y = math.random() - 0.5 }}, marks = {{}} }}, Kind)
  timers.every(30 + made % 50, function() self["act" .. made % 47 + 1](self, 0.5) end)
  return self
end
function Kind:update(dt) self.x, self.y = self.x + self.speed.x * dt, self.y + self.speed.y * dt end
)",
                                 number);
  for (int method = 1; method <= 47; ++method) {
    text += fmt::format(R"(function Kind:act{0}(dt)
  local reach = self.hp * {0} + math.floor(self.x / {1})
  if reach > {2} and self.state ~= "busy{0}" then
    self.state, self.marks.last = "busy{0}", reach - dt
  elseif self.marks.last then
    self.speed.x = math.max(-{1}, math.min({1}, self.speed.x + dt * {0}))
  end
  return reach
end
)",
                        method, number + method, number * method);
  }
  return text + "return Kind\n";
}

Files real_game_files() {
  Files files = {{"lib/timers.lua", R"(local timers, all = {}, {}
function timers.every(ticks, action) all[#all + 1] = { left = ticks, ticks = ticks, action = action } end
function timers.update()
  for _, timer in ipairs(all) do
    timer.left = timer.left - 1
    if timer.left == 0 then timer.left = timer.ticks timer.action() end
  end
end
return timers)"},
                 {"main.lua", fmt::format(R"(local timers, kinds = require "lib.timers", {{}}
for i = 1, {0} do kinds[i] = require("kinds.kind" .. i) end
function enter()
  actors = {{}}
  for i = 1, 3000 do actors[i] = kinds[i % {0} + 1].new(i, i % 97) end
end
function update()
  timers.update()
  for _, actor in ipairs(actors) do actor:update(1 / 60) end
end)",
                                          class_count)}};
  for (int number = 1; number <= class_count; ++number)
    files[fmt::format("kinds/kind{}.lua", number)] = class_file(number);
  return files;
}

void boot_in_plain_lua(const Files& files) {
  const support::PlainLua lua;
  luaL_getsubtable(lua.L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
  for (const auto& [path, text] : files) {
    std::string name = path.substr(0, path.size() - 4);
    std::ranges::replace(name, '/', '.');
    luaL_loadbuffer(lua.L, text.data(), text.size(), path.c_str());
    lua_setfield(lua.L, -2, name.c_str());
  }
  lua.run("require 'main' enter()");
}

double median_milliseconds(const Work& work) {
  std::vector<double> times(21);
  for (double& each : times) each = seconds(work) * 1000;
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace

void real_game() {
  const Files files = real_game_files();
  const moonstate::Source source = moonstate::Source::memory(files);
  at_most("boot, against plain Lua",
          ratio([&] { moonstate::Game(source).start(); }, [&] { boot_in_plain_lua(files); }, [] {}, 11), 1.5);
  moonstate::Game game(source);
  for (int tick = 0; tick < 100; ++tick) game.tick();
  std::string bytes;
  const Work save = [&] { bytes = game.snapshot().to_bytes(); };
  const Work checksum = [&] { game.checksum(); };
  row("its heap, in MB",
      game.top().evaluate("collectgarbage() and collectgarbage('count')").as<double>() / 1024);
  row("a tick, in ms", median_milliseconds([&] { game.tick(); }));
  row("the first save, in ms", seconds(save) * 1000);
  row("a later save, in ms", median_milliseconds(save));
  row("its size, in KB", static_cast<double>(bytes.size()) / 1000);
  row("a checksum, in ms", median_milliseconds(checksum));
  at_most("a checksum, against a save",
          ratio(
              checksum, save, [] {}, 21),
          0.3);
  row("a load, in ms", median_milliseconds([&] { game.restore(moonstate::Snapshot::from_bytes(bytes)); }));
}

}  // namespace bench
