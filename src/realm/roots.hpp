#pragma once

#include "capture/capture.hpp"
#include "upgrade/baseline/baseline.hpp"
#include "vm/layout/inspector.hpp"

namespace moonstate::detail {

inline constexpr std::string_view class_root_prefix = "(class) ";

/// How much of a state to capture. A transition needs neither the globals nor the tasks, and a lone value
/// only what it leads to.
enum class Reach { everything, modules, value };

/// Where a capture of a state starts. Finding these is all that needs the live state.
struct StateRoots {
  struct Start {
    Root::Kind kind;
    Raw value;
    /// A table of globals, whose metatable is ours; and whether it is less the transient ones.
    bool is_bare = false;
    bool has_transients = false;
    /// An ordinary `_G`, whose metatable is the game's.
    bool keeps_metatable = false;
    bool is_opaque = false;
  };

  std::map<std::string, Start, std::less<>> starts;
  std::set<std::string, std::less<>> transient;
  std::vector<ModuleSpans::Span> module_spans;
  std::set<std::string> files_run_by_path;
  std::set<std::string, std::less<>> repeated_files;
  Raw tasks;
  Raw stand_ins;
  Raw extra;
  std::size_t heap_bytes = 0;
};

/// It leaves on the stack what it had to make, such as the list of tasks. May raise.
void find_roots(lua_State* L, const Inspector& inspector, Reach reach, StateRoots& roots);

/// `capture` may read the live heap, or a copy made since the roots were found.
void capture_from_roots(Capture& capture, const StateRoots& roots, StateCapture& result);

}  // namespace moonstate::detail
