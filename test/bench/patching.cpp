#include "bench/bench.hpp"

namespace bench {
namespace {

using moonstate::Snapshot;

/// A game whose `enter` stores that many callbacks. The patch edits each tenth.
moonstate::Source game_of_functions(int count, bool is_patched) {
  std::string script = "function enter() all = {}\n";
  for (int i = 1; i <= count; ++i) {
    script += fmt::format("table.insert(all, function(x) return x.field_{0} + {0}{1} end)\n", i,
                          is_patched && i % 10 == 0 ? " + 1" : "");
  }
  return moonstate::Source::memory({{"main.lua", script + "end"}});
}

void many_functions() {
  const auto round_trip = [](int count, bool is_patched) {
    return [before = game_of_functions(count, false), after = game_of_functions(count, is_patched)] {
      moonstate::Game(after).restore(Snapshot::from_bytes(moonstate::Game(before).snapshot().to_bytes()));
    };
  };
  at_most("ten times 2,000 functions: a boot, a save and a load",
          ratio(round_trip(20000, false), round_trip(2000, false)), 13);
  at_most("the same, where a patch has edited each tenth",
          ratio(round_trip(20000, true), round_trip(2000, true)), 13);
}

void knowledge_of_boot(const std::string& workload) {
  // Every third table is touched, since their pattern is most of what there is to say.
  const std::string script =
      "world = workloads." + workload +
      " function enter() for i = 1, #world, 3 do world[i][1] = 0 end collectgarbage() end";
  moonstate::Game game = game_of(script);
  moonstate::Game played = game_with(workload);
  row(workload + " from the top level: a save, against one from `enter`",
      ratio([&] { game.snapshot().to_bytes(); }, [&] { played.snapshot().to_bytes(); }));
  auto document = nlohmann::json::parse(game.snapshot().to_text());
  document.erase("floats");
  const auto size = [&] {
    return static_cast<double>(Snapshot::from_bytes(document.dump()).to_bytes().size());
  };
  const double whole = size();
  document["states"][0].erase("untouched");
  at_most(workload + " from the top level: its size, against one without `untouched`", whole / size(), 1.1);
}

}  // namespace

void patching() {
  many_functions();
  knowledge_of_boot("entities(100000)");
  knowledge_of_boot("tiles(1024)");
}

}  // namespace bench
