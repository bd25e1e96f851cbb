#pragma once

#include "support/own_engine.hpp"

namespace support {

/// Enough of a Game, in Lua, for an engine with a Saver to run a game of one script.
inline const char* const scheduler_module = R"(
local own = require '@moonstate/game'
local game = {transient = own.transient, pin = own.pin, missing = own.missing, instances = own.instances, shared = {}}
local tasks, now = {}, 0

local function resume(thread, ...)
  if coroutine.status(thread) == 'dead' then return end
  local ok, ticks, event = coroutine.resume(thread, ...)
  if not ok then error(ticks, 0) end
  if coroutine.status(thread) ~= 'dead' then tasks[#tasks + 1] = {thread = thread, due = ticks and now + ticks, event = event} end
end

local function wake(is_due, ...)
  local all = tasks
  tasks = {}
  for _, task in ipairs(all) do if not is_due(task) then tasks[#tasks + 1] = task end end
  for _, task in ipairs(all) do if is_due(task) then resume(task.thread, ...) end end
end

function game.tick() return now end
function game.wait(ticks) return coroutine.yield(ticks or 1) end
function game.wait_for(event, ticks) return coroutine.yield(ticks, event) end
function game.spawn(body, ...) local thread = coroutine.create(body) resume(thread, ...) return thread end
function game.dispatch(name, ...) if type(_G[name]) == 'function' then game.spawn(_G[name], ...) end end
function game.emit(event, ...) game.dispatch(event, ...) wake(function(task) return task.event == event end, ...) end
function game.play() now = now + 1 wake(function(task) return task.due == now end) game.dispatch('update', now) end
return game
)";

/// Whether such an engine can play these files: it has no stack of states, runs main.lua alone, and has no
/// files for `dofile`.
inline bool needs_no_game(const Files& files) {
  return files.contains("main.lua") && std::ranges::none_of(files, [](const auto& file) {
           const std::string& path = file.first;
           return path.starts_with("states/") || file.second.find("dofile") != std::string::npos ||
                  (path != "main.lua" && path.ends_with(".lua") && path.find('/') == std::string::npos);
         });
}

class ScheduledEngine : public OwnEngine {
 public:
  explicit ScheduledEngine(const Files& files)
      : OwnEngine(with_scheduler(files), {.options = {.ordered_pairs = true}, .bind = bind_print}) {}

  std::string dispatch(const std::string& name) {
    return run("require('scheduler').dispatch('" + name + "')");
  }
  std::string play() { return run("require('scheduler').play()"); }

 private:
  static Files with_scheduler(Files files) {
    for (auto& [path, text] : files) {
      if (path.ends_with(".lua")) text.insert(0, "local game = require 'scheduler' ");
    }
    files["scheduler.lua"] = scheduler_module;
    return files;
  }

  static void bind_print(lua_State* state) {
    luaL_loadstring(state, R"(function print(...)
      local words = table.pack(...) for i = 1, words.n do words[i] = tostring(words[i]) end say(table.concat(words, '\t'))
    end)");
    lua_call(state, 0, 0);
  }
};

}  // namespace support
