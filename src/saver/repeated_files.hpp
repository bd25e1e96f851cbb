#pragma once

#include "capture/state_capture.hpp"
#include "realm/basis.hpp"

namespace moonstate::detail {

/// Nothing tells of a file that the host runs during play, but for the locals that it has made. Any thread
/// may use it.
struct RepeatedFileFinder {
  /// Adds them to the capture's `repeated_files`, and each file of its functions to `files_run_by_path`.
  void review(const Graph& graph, StateCapture& captured) const;

  /// Null until boot ends.
  std::shared_ptr<const Basis> basis;
  std::set<std::string> run_by_boot;
  std::set<std::string, std::less<>> repeated_by_boot;
};

}  // namespace moonstate::detail
