#include <cstring>
#include <moonstate/saver.hpp>

#include "bench/bench.hpp"
#include "support/scratch.hpp"

namespace {

void pause_on_own_heap() {
  const std::unique_ptr<lua_State, void (*)(lua_State*)> state(moonstate::Saver::new_state(), lua_close);
  const auto run = [&](const char* code) {
    if (luaL_dostring(state.get(), code)) throw std::runtime_error(lua_tostring(state.get(), -1));
  };
  luaL_openlibs(state.get());
  moonstate::Saver saver(state.get(), moonstate::Source::folder(MOONSTATE_ROOT "/test/bench"));
  run("workloads = dofile '" MOONSTATE_ROOT "/test/bench/workloads.lua'");
  saver.end_boot();
  run("world = workloads.entities(100000) collectgarbage()");
  const std::vector<char> from(static_cast<std::size_t>(lua_gc(state.get(), LUA_GCCOUNT)) * 1024, 1);
  std::vector<char> to(from.size(), 2);
  const support::Scratch saves;
  std::future<void> saved;
  const bench::Work settle = [&] {
    if (saved.valid()) saved.get();
  };
  bench::at_most(
      "on a state from new_state(): the pause of a background save, against a memcpy of the heap",
      bench::ratio([&] { saved = saver.save_in_background(moonstate::Slots(saves.path()), "auto"); },
                   [&] { std::memcpy(to.data(), from.data(), from.size()); }, settle, 9),
      2);
  settle();
}

}  // namespace

void bench::adopting() {
  pause_on_own_heap();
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
