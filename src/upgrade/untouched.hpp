#pragma once

#include <map>

#include "graph/graph.hpp"
#include "graph/node_map.hpp"

// A state's `untouched` says which globals, and which tables in them, were still as boot had left them. Its
// hashes of what boot had left show a later hand edit, and what a patch has changed. docs/format.md defines
// it.
namespace moonstate::detail {

enum class Wear : char {
  /// Also what a save says nothing of.
  made_in_play = 'p',
  untouched = 'u',
  touched = 't',
  pinned = 'k',
};

/// What that says, where the save's values still agree with it.
struct Untouched {
  struct Global {
    /// Empty for the tables that have moved.
    std::string name;
    Wear wear = Wear::made_in_play;
    /// Of its value after boot.
    std::uint32_t hash = 0;
  };

  std::vector<Global> globals;
  NodeMap<Wear, Wear::made_in_play> wear;
};

Untouched read_untouched(const Graph& document, Datum state);

}  // namespace moonstate::detail
