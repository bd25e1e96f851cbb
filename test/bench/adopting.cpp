#include <moonstate/saver.hpp>

#include "bench/bench.hpp"

void bench::adopting() {
  using moonstate::Snapshot;
  moonstate::Game game = game_with("entities(100000)");
  const support::PlainLua lua;
  moonstate::Saver saver(lua.L, moonstate::Source::folder(MOONSTATE_ROOT "/test/bench"));
  lua.run("workloads = dofile '" MOONSTATE_ROOT "/test/bench/workloads.lua'");
  saver.end_boot();
  std::string games;
  std::string savers;
  // A world that no save has seen costs a Saver the most, since its objects have no stamps yet.
  const Work renew = [&] { lua.run("world = nil collectgarbage() world = workloads.entities(100000)"); };
  at_most(
      "entities(100000): a Saver's save, against a Game's",
      ratio([&] { savers = saver.capture().to_bytes(); }, [&] { games = game.snapshot().to_bytes(); }, renew),
      1.3);
  at_most("entities(100000): a Saver's load, against a Game's",
          ratio([&] { saver.restore(Snapshot::from_bytes(savers)); },
                [&] { game.restore(Snapshot::from_bytes(games)); },
                [&] { lua.run("world = nil collectgarbage()"); }),
          1.3);
}
