#include <cstring>

#include "bench/bench.hpp"
#include "support/scratch.hpp"

namespace bench {
namespace {

/// 25,000 entities at `home`, 1% of which change in each tick, and a menu to push.
moonstate::Game field_with_world_at(const std::string& home, const support::Scratch& saves) {
  const std::string start = "local game, workloads = require '@moonstate/game', require 'lib.workloads'\n";
  const std::string field =
      fmt::format(R"(function enter() {0} = workloads.entities(25000) collectgarbage() end
    function open() game.push('menu') end
    function update() local all = {0}
      for _ = 1, #all // 100 do local one = all[math.random(#all)] one.hp = one.hp + 1 end end)",
                  home);
  moonstate::Game game(
      moonstate::Source::memory(
          {{"game.json", R"({"start": "field"})"},
           {"lib/workloads.lua", moonstate::read_file(MOONSTATE_ROOT "/test/bench/workloads.lua")},
           {"states/menu/main.lua", start + "function close() game.pop() end"},
           {"states/field/main.lua", start + field}}),
      {.saves = saves.path()});
  game.start();
  return game;
}

}  // namespace

void frames() {
  constexpr std::size_t rounds = 9;
  const support::Scratch saves;
  moonstate::Game game = field_with_world_at("world", saves);
  const std::vector<char> from(static_cast<std::size_t>(heap_bytes(game)), 1);
  std::vector<char> to(from.size(), 2);
  const Work copy = [&] { std::memcpy(to.data(), from.data(), from.size()); };
  std::string bytes;
  const Work save = [&] { bytes = game.snapshot().to_bytes(); };
  const Work tick = [&] { game.tick(); };

  std::future<void> saved;
  const Work settle = [&] {
    if (saved.valid()) saved.get();
    game.tick();
  };
  at_most("the pause of a background save, against a memcpy of the heap",
          ratio([&] { saved = game.save_in_background("auto"); }, copy, settle, rounds), 1.5);
  settle();

  std::vector<moonstate::Checkpoint> ring(9, game.checkpoint());
  const auto play_from = [&](const Work& start) {
    return [&, start] {
      start();
      for (std::size_t i = 1; i < ring.size(); ++i) {
        game.tick();
        ring[i] = game.checkpoint();
      }
    };
  };
  at_most("a rollback and 8 ticks, each with a checkpoint, against the same",
          ratio(play_from([&] { game.rollback(ring[0]); }), copy,
                play_from([&] { ring[0] = game.checkpoint(); }), rounds),
          10);
  ring.clear();
  at_most("a checksum, against a save", ratio([&] { game.checksum(); }, save, tick, rounds), 0.3);

  moonstate::Game party = field_with_world_at("game.shared.world", saves);
  const Work push_and_pop = [&] {
    party.emit("open");
    party.emit("close");
  };
  const Work save_and_load = [&] {
    save();
    game.restore(moonstate::Snapshot::from_bytes(bytes));
  };
  at_most("a push and a pop of a shared world, against a save and a load",
          ratio(
              push_and_pop, save_and_load, [&] { party.tick(); }, rounds),
          1.1);
  const auto size = [&] { return static_cast<double>(party.snapshot().to_bytes().size()); };
  const double uncovered = size();
  party.emit("open");
  at_most("a save under that menu, against one with none: its size", size() / uncovered, 1.2);
  at_most("its time",
          ratio(
              size, save, [] {}, rounds),
          2);
}

}  // namespace bench
