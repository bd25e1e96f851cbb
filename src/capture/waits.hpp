#pragma once

#include <map>
#include <string>
#include <vector>

#include "capture/origins.hpp"
#include "document/saved_outline.hpp"

namespace moonstate::detail {

/// Gathers the outlines of the functions in which frames wait, by which a load finds their places in new
/// code.
class WaitWriter {
 public:
  /// While the captured state's catalog is as it was then.
  void add_state(const Origins& origins, const RunFiles& files);
  Field write(Graph& graph) const;

 private:
  struct Function {
    std::shared_ptr<const SourceFile> source;
    std::size_t index = 0;
    bool is_vararg = false;
    std::map<int, CallSite> sites;
  };

  /// By file, and by `outline_key`.
  std::map<std::string, std::map<std::string, Function>> functions_;
};

}  // namespace moonstate::detail
