#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "support/plain_lua.hpp"

namespace bench {

using Work = std::function<void()>;

inline double seconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The median of how many times longer `a` takes than `b`. They take turns, so that a drift of the machine
/// hits both alike; `prepare` runs before each, off the clock.
inline double ratio(
    const Work& a, const Work& b, const Work& prepare = [] {}, std::size_t rounds = 5) {
  std::vector<double> ratios(rounds);
  for (double& each : ratios) {
    prepare();
    each = seconds(a);
    prepare();
    each /= seconds(b);
  }
  std::ranges::sort(ratios);
  return ratios[rounds / 2];
}

inline void row(std::string_view what, double figure, std::string_view target = "", bool is_met = true) {
  fmt::print("{:<72}{:>8.2f}  {}{}\n", what, figure, target, is_met ? "" : "  MISSED");
  std::fflush(stdout);
}
inline void at_least(std::string_view what, double figure, double target) {
  row(what, figure, fmt::format(">= {}", target), figure >= target);
}
inline void at_most(std::string_view what, double figure, double target) {
  row(what, figure, fmt::format("<= {}", target), figure <= target);
}

/// The most bytes that `work` has on the C heap at once, beyond what was there before. Linux only.
double peak_bytes(const Work& work);

/// A plain state with the global `workloads`.
struct Plain : support::PlainLua {
  Plain() { run("workloads = dofile '" MOONSTATE_ROOT "/test/bench/workloads.lua'"); }
  Work code(const std::string& text) const {
    return [this, text] {
      run(text);
      lua_settop(L, 0);
    };
  }
};

/// A game of one script, which has the locals `game` and `workloads`.
inline moonstate::Game game_of(const std::string& script, moonstate::Options options = {},
                               const char* settings = "{}") {
  moonstate::Game game(
      moonstate::Source::memory(
          {{"main.lua",
            "local game, workloads = require '@moonstate/game', require 'lib.workloads'\n" + script},
           {"game.json", settings},
           {"lib/workloads.lua", moonstate::read_file(MOONSTATE_ROOT "/test/bench/workloads.lua")}}),
      std::move(options));
  game.start();
  return game;
}

/// A game whose global `world` is a workload, such as "entities(10)".
inline moonstate::Game game_with(const std::string& workload, moonstate::Options options = {}) {
  return game_of("function enter() world = workloads." + workload + " collectgarbage() end",
                 std::move(options));
}

inline double heap_bytes(moonstate::Game& game) {
  return game.top().evaluate("collectgarbage('count')").as<double>() * 1024;
}

void saving();
void scaling();
void patching();
void adopting();
void frames();
void rollback();
void diffing();
void scripting();
void debugging();
void real_game();
void content();

}  // namespace bench
