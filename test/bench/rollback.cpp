#include <cstring>

#include "bench/bench.hpp"

void bench::rollback() {
  const auto busy_game = [](int count) {
    return game_of(fmt::format(R"(
      function enter() world = workloads.entities({}) collectgarbage() end
      function update() for _ = 1, #world // 100 do local one = world[math.random(#world)] one.hp = one.hp + 1 end end)",
                               count));
  };
  for (const int count : {2000, 100000}) {
    moonstate::Game game = busy_game(count);
    const std::vector<char> from(static_cast<std::size_t>(heap_bytes(game)), 1);
    std::vector<char> to(from.size(), 2);
    const Work copy = [&] { std::memcpy(to.data(), from.data(), from.size()); };
    const Plain lua;
    lua.run(fmt::format("world = workloads.entities({})", count));
    const Work deep_copy = lua.code("workloads.deep_copy(world)");
    // As in a history, the checkpoints before stay.
    std::vector<moonstate::Checkpoint> kept = {game.checkpoint()};
    const Work tick = [&] { game.tick(); };
    const Work take = [&] { kept.push_back(game.checkpoint()); };
    const Work go_back = [&] { game.rollback(kept.back()); };
    for (const auto& [name, work] : {std::pair("checkpoint", take), {"rollback", go_back}}) {
      at_most(fmt::format("entities({}): a {} after a tick, against a memcpy of the heap", count, name),
              ratio(work, copy, tick, 21), 2);
      at_least(fmt::format("entities({}): a {}, times as fast as a deep copy in Lua", count, name),
               ratio(deep_copy, work, tick, 3), 20);
    }
    kept.clear();
    row(fmt::format("entities({}): a first checkpoint, against a memcpy of the heap", count),
        ratio(take, copy, [&] { kept.clear(); }));
  }
  moonstate::Game game = busy_game(2000);
  moonstate::History history(game, SIZE_MAX);
  for (int tick = 1; tick < 600; ++tick) {
    game.tick();
    history.record();
  }
  at_most("600 ticks of entities(2000), 1% changed in each, against 600 copies",
          static_cast<double>(history.memory()) / (600 * heap_bytes(game)), 0.1);
}
