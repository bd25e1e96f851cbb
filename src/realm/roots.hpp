#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "capture/capture.hpp"
#include "capture/state_capture.hpp"
#include "vm/layout/inspector.hpp"

namespace moonstate::detail {

/// How much of a state to capture.
enum class Reach : std::uint8_t {
  everything,
  /// Less what moonstate keeps out of the game's sight.
  visible,
  /// What some values lead to, short of the globals and the host's tables.
  values
};

/// Where a capture of a state starts. Finding these is all that needs the live state.
struct StateRoots {
  struct Start {
    enum class Kind : std::uint8_t {
      table,
      /// A table of globals, less the transient ones. Its metatable is ours, unless it is an ordinary `_G`.
      environment,
      plain_globals,
      /// One without its contents.
      opaque
    };
    Raw value;
    Kind kind = Kind::table;
  };

  Reach reach = Reach::everything;
  std::map<std::string, Start, std::less<>> starts;
  std::set<std::string, std::less<>> transient;
  std::set<std::string> files_run_by_path;
  std::set<std::string, std::less<>> repeated_files;
  Raw tasks;
  std::vector<Raw> extras;
  std::size_t heap_bytes = 0;
};

/// It leaves on the stack what it had to make, such as the list of tasks. May raise.
void find_roots(lua_State* L, const Inspector& inspector, const StateTraits& traits, StateRoots& roots);

/// `capture` may read the live heap, or a copy made since the roots were found.
void capture_from_roots(Capture& capture, const Graph& graph, const StateRoots& roots, StateCapture& result);

}  // namespace moonstate::detail
