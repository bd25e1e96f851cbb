#pragma once

#include <fmt/format.h>

#include <moonstate/debugger.hpp>

#include "support/checks.hpp"
#include "support/play.hpp"
#include "support/scratch.hpp"

namespace support {

/// A debugger whose game's printed lines are gathered.
struct DebugSession {
  explicit DebugSession(const Files& files, const moonstate::DebugOptions& debugging = {},
                        moonstate::Options options = {})
      : debugger(source_of(files), listening(std::move(options)), debugging) {}
  explicit DebugSession(const std::string& script) : DebugSession(Files{{"main.lua", script}}) {}

  moonstate::Debugger* operator->() { return &debugger; }
  std::string print(const std::string& expression, std::size_t frame = 0) {
    return debugger.inspect({.call = {0, frame}, .expression = expression}).value;
  }

  Scratch slots;
  std::string printed;
  moonstate::Debugger debugger;

 private:
  moonstate::Options listening(moonstate::Options options) {
    options.print = [this](std::string_view line) { printed.append(line).push_back('|'); };
    options.saves = slots.path();
    return options;
  }
};

/// As in "4 main.lua:5 hero.hp: 20 -> 14".
inline std::string place_of(const moonstate::Debugger::Stop& stop) {
  return fmt::format("{}{}{}{}", stop.tick,
                     stop.file.empty() ? "" : fmt::format(" {}:{}", stop.file, stop.line),
                     stop.message.empty() ? "" : " ", stop.message);
}

inline const Files menu_game = {{"game.json", R"({"start": "town"})"},
                                {"states/town/main.lua", R"(local visits = 0
      local function pay(purse, n)
        purse.gold = math.max(purse.gold - n, 0)
      end
      function enter()
        game.shared.purse = {gold = 50}
        for day = 1, 3 do
          game.wait(2)
          visits = visits + math.random(9)
          pay(game.shared.purse, day)
        end
      end
      function update(tick)
        print(tick)
        if tick == 2 then game.save("quick") end
        if tick == 3 and not game.profile().done then game.push("shop") end
        if tick == 7 and not game.profile().done then game.profile {done = true} game.load("quick") end
      end)"},
                                {"states/shop/main.lua", R"(function enter()
        game.wait(1)
        game.shared.purse.gold = game.shared.purse.gold - 10
        game.pop()
      end)"}};

}  // namespace support
