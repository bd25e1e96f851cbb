// Telling a function among those that have its name, where the save has no outline to go by.
#pragma once

#include <string_view>

#include "capture/code_catalog.hpp"

namespace moonstate::detail {

/// What a save says of a closure's code.
struct FunctionEvidence {
  std::string_view name;
  std::string_view fingerprint;
  /// 0 if it had no namesakes.
  std::int64_t nth = 0;
};

// Each gives null where it cannot tell.

/// A function that was the only one of its name is the one that has the name now.
const FunctionCode* function_by_sole_name(const Namesakes& namesakes, const FunctionEvidence& evidence);
/// Among namesakes, a function is the one with the same instructions and constants.
const FunctionCode* function_by_fingerprint(const Namesakes& namesakes, const FunctionEvidence& evidence);
/// Or else the only one that differs from it in no more than the text of its strings.
const FunctionCode* function_by_shape(const Namesakes& namesakes, const FunctionEvidence& evidence);
/// Tries those in their order.
const FunctionCode* find_function(const Namesakes& namesakes, const FunctionEvidence& evidence);

}  // namespace moonstate::detail
