#include "bench/bench.hpp"
#include "support/scratch.hpp"

namespace bench {
namespace {

using moonstate::Snapshot;

// NOLINTBEGIN(misc-no-recursion): the workloads are shallow.
nlohmann::json to_document(lua_State* L) {
  if (lua_isinteger(L, -1) != 0) return lua_tointeger(L, -1);
  if (lua_type(L, -1) == LUA_TNUMBER) return lua_tonumber(L, -1);
  if (!lua_istable(L, -1))
    return lua_isboolean(L, -1) ? nlohmann::json(lua_toboolean(L, -1) != 0)
                                : nlohmann::json(lua_tostring(L, -1));
  nlohmann::json table;
  for (lua_pushnil(L); lua_next(L, -2) != 0; lua_pop(L, 1)) {
    if (lua_isinteger(L, -2) != 0) {
      table.push_back(to_document(L));
    } else {
      table[lua_tostring(L, -2)] = to_document(L);
    }
  }
  return table;
}
// NOLINTEND(misc-no-recursion)

void against_peers(const std::string& workload, double save_target, double load_target) {
  const Plain lua;
  lua.run("cjson = require 'cjson' world = workloads." + workload + " text = cjson.encode(world)");
  const auto on_world = [&](const Work& work) {
    return [&lua, work] {
      lua_getglobal(lua.L, "world");
      work();
      lua_settop(lua.L, 0);
    };
  };
  std::string bytes;
  const Work dump = on_world([&] { bytes = moonstate::capture(lua.L, -1).to_bytes(); });
  const Work load = on_world([&] { moonstate::restore(lua.L, Snapshot::from_bytes(bytes)); });
  const Work collect = lua.code("collectgarbage()");
  at_least(workload + ": dump, times as fast as cjson.encode",
           ratio(lua.code("cjson.encode(world)"), dump, collect), save_target);
  at_least(workload + ": load, times as fast as cjson.decode",
           ratio(lua.code("cjson.decode(text)"), load, collect), load_target);
  row(workload + ": dump, times as fast as an nlohmann_json document",
      ratio(on_world([&] { to_document(lua.L).dump(); }), dump, collect));
  if (!workload.starts_with("entities")) return;

  moonstate::Game game = game_with(workload);
  std::string save;
  const Work save_game = [&] { save = game.snapshot().to_bytes(); };
  at_most("a whole game's save, against the dump", ratio(save_game, dump), 1.25);
  at_most("the game's save, in MB", static_cast<double>(save.size()) / 1e6, 4.2);
  const double heap = heap_bytes(game);
  at_most("peak extra memory of a save, against the Lua heap", peak_bytes(save_game) / heap, 1);
  at_most("peak extra memory of a load, beside the heap that it builds",
          peak_bytes([&] { game.restore(Snapshot::from_bytes(save)); }) / heap - 1, 1);
}

}  // namespace

void saving() {
  against_peers("entities(100000)", 3, 1.8);
  against_peers("tiles(1024)", 10, 3);
  moonstate::Game actors = game_with("actors(10000)");
  moonstate::Game plain = game_with("entities(10000)");
  const std::string actors_save = actors.snapshot().to_bytes();
  const std::string plain_save = plain.snapshot().to_bytes();
  row("actors(10000), with a task each: save, against entities(10000)",
      ratio([&] { actors.snapshot().to_bytes(); }, [&] { plain.snapshot().to_bytes(); }));
  row("actors(10000), with a task each: load, against entities(10000)",
      ratio([&] { actors.restore(Snapshot::from_bytes(actors_save)); },
            [&] { plain.restore(Snapshot::from_bytes(plain_save)); }));
}

void scaling() {
  for (const auto& [workload, size] : {std::pair("entities", 10000), {"chain", 100000}, {"actors", 10000}}) {
    moonstate::Game small = game_with(fmt::format("{}({})", workload, size));
    moonstate::Game large = game_with(fmt::format("{}({})", workload, size * 10));
    const auto round_trip = [](moonstate::Game& game) {
      return [&game] { game.restore(Snapshot::from_bytes(game.snapshot().to_bytes())); };
    };
    at_most(fmt::format("ten times {}({}): the time of a save and a load", workload, size),
            ratio(round_trip(large), round_trip(small)), workload == std::string_view("actors") ? 12 : 13);
    at_most(fmt::format("ten times {}({}): their memory", workload, size),
            peak_bytes(round_trip(large)) / peak_bytes(round_trip(small)), 11);
  }
}

void diffing() {
  const Plain lua;
  const Snapshot first = lua.capture("world = workloads.entities(100000) return world");
  const Snapshot second = lua.capture("world[50000].pos.x = 0.5 return world");
  const std::array bytes = {first.to_bytes(), second.to_bytes()};
  const std::array texts = {nlohmann::json::parse(first.to_text()).dump(),
                            nlohmann::json::parse(second.to_text()).dump()};
  const Work read = [&] {
    const std::array both = {Snapshot::from_bytes(bytes[0]), Snapshot::from_bytes(bytes[1])};
  };
  const auto compare = [&](std::launch second_read) {
    return [&bytes, second_read] {
      auto after = std::async(second_read, [&] { return Snapshot::from_bytes(bytes[1]); });
      const Snapshot before = Snapshot::from_bytes(bytes[0]);
      if (moonstate::diff(before, after.get()).size() != 1) throw std::runtime_error("the diff is wrong");
    };
  };
  const Work peer = [&] {
    const auto patch = nlohmann::json::diff(nlohmann::json::parse(texts[0]), nlohmann::json::parse(texts[1]));
  };
  at_most("reading and diffing two entities(100000), against reading them",
          ratio(compare(std::launch::deferred), read), 1.5);
  row("the same, times as fast as nlohmann's parse and diff", ratio(peer, compare(std::launch::deferred)));
  at_least("the same, reading both at once as the command does", ratio(peer, compare(std::launch::async)), 5);
}

}  // namespace bench
