#include "upgrade/identity/rules.hpp"

namespace moonstate::detail {

/// A function that was the only one of its name is the one that has the name now.
const FunctionCode* function_by_sole_name(const Namesakes& namesakes, const FunctionEvidence& evidence) {
  return evidence.nth == 0 && namesakes.all.size() == 1 ? namesakes.all.front() : nullptr;
}

/// Among namesakes, one that boot made is still told by where boot put it.
const FunctionCode* function_by_boot_path(const Namesakes& /*namesakes*/, const FunctionEvidence& evidence) {
  const FunctionCode* there = evidence.at_same_path;
  return evidence.nth != 0 && there != nullptr && there->name == evidence.name ? there : nullptr;
}

}  // namespace moonstate::detail
