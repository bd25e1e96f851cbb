#pragma once

#include "persist/resolve/resolution.hpp"

namespace moonstate::detail {

/// Today's code for a saved closure; or why there is none, in a problem that lacks only the path.
struct FunctionMatch {
  const FunctionCode* code = nullptr;
  Problem problem;
};

/// Gathers a closure's evidence and puts it to the rules.
class FunctionFinder {
 public:
  explicit FunctionFinder(Resolution& resolution) : work_(resolution) {}

  /// Closures that have the same evidence get the same object.
  const FunctionMatch& find(NodeId closure);

 private:
  using Key = std::tuple<std::string_view, std::string_view, std::int64_t, const FunctionCode*>;

  Resolution& work_;
  std::map<Key, FunctionMatch> matches_;
};

}  // namespace moonstate::detail
