#pragma once

#include <moonstate/moonstate.hpp>
#include <numeric>

#include "support/checks.hpp"

namespace support {

using Files = std::map<std::string, std::string>;

/// Every file gets the local `game`, on its first line.
inline moonstate::Source source_of(Files files) {
  for (auto& [path, text] : files) {
    if (path.ends_with(".lua")) text.insert(0, "local game = require '@moonstate/game' ");
  }
  return moonstate::Source::memory(std::move(files));
}

/// A game whose printed lines are gathered, each with a `|` after it.
struct Play {
  explicit Play(const moonstate::Source& source, moonstate::Options options = {})
      : game(source, listening(std::move(options))) {}
  explicit Play(const Files& files, moonstate::Options options = {})
      : Play(source_of(files), std::move(options)) {}
  explicit Play(const std::string& script, moonstate::Options options = {})
      : Play(Files{{"main.lua", script}}, std::move(options)) {}

  /// Returns what has been printed since the last time.
  std::string ticks(int count) {
    game.start();
    for (int i = 0; i < count; ++i) game.tick();
    return std::exchange(printed, "");
  }
  std::string bytes() { return game.snapshot().to_bytes(); }
  moonstate::LoadReport load(const std::string& saved) {
    return game.restore(moonstate::Snapshot::from_bytes(saved));
  }

  std::string printed;
  moonstate::Game game;

 private:
  moonstate::Options listening(moonstate::Options options) {
    options.print = [this](std::string_view line) { printed.append(line).push_back('|'); };
    return options;
  }
};

/// Checks the promise for every k, and for a save at every tick. Returns what the game prints.
inline std::string promised(const moonstate::Source& source, int ticks,
                            const moonstate::Options& options = {}) {
  Play straight(source, options);
  std::vector<std::string> lines;
  std::vector<std::string> saves;
  for (int tick = 0; tick <= ticks; ++tick) {
    lines.push_back(straight.ticks(tick == 0 ? 0 : 1));
    saves.push_back(straight.game.snapshot().to_text());
  }
  Play chained(source, options);
  chained.ticks(0);
  for (std::size_t k = 0; k < saves.size(); ++k) {
    Play twin(source, options);
    twin.load(saves[k]);
    twin.ticks(0);
    for (std::size_t tick = k + 1; tick < saves.size(); ++tick)
      BOOST_TEST_REQUIRE(twin.ticks(1) == lines[tick], "saved at " << k << ", tick " << tick);
    BOOST_TEST_REQUIRE(twin.game.snapshot().to_text() == saves.back());
    BOOST_TEST_REQUIRE(twin.game.checksum() == straight.game.checksum());
    chained.load(chained.bytes());
    BOOST_TEST_REQUIRE(chained.game.snapshot().to_text() == saves[k]);
    chained.ticks(1);
  }
  return std::accumulate(lines.begin(), lines.end(), std::string());
}
inline std::string promised(const Files& files, int ticks, const moonstate::Options& options = {}) {
  return promised(source_of(files), ticks, options);
}
inline std::string promised(const std::string& script, int ticks, const moonstate::Options& options = {}) {
  return promised(Files{{"main.lua", script}}, ticks, options);
}

inline std::string in_project(const std::string& path) { return MOONSTATE_ROOT "/" + path; }

}  // namespace support
