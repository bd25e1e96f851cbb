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

}  // namespace

void patching() { many_functions(); }

}  // namespace bench
