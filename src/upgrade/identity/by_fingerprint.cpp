#include <algorithm>

#include "base/hash.hpp"
#include "upgrade/identity/rules.hpp"

namespace moonstate::detail {

/// Among namesakes, a function is the one with the same instructions and constants.
const FunctionCode* function_by_fingerprint(const Namesakes& namesakes, const FunctionEvidence& evidence) {
  const auto found =
      namesakes.by_fingerprint.find(std::string(evidence.fingerprint.substr(0, hex_word_size)));
  if (found == namesakes.by_fingerprint.end()) return nullptr;
  // Twins are the same code, so the place only keeps the next save equal to this one.
  const std::vector<const FunctionCode*>& twins = found->second;
  const auto same_place = std::ranges::lower_bound(twins, evidence.nth, {}, &FunctionCode::nth);
  return same_place != twins.end() && (*same_place)->nth == evidence.nth ? *same_place : twins.front();
}

/// Or else the only one that differs from it in no more than the text of its strings.
const FunctionCode* function_by_shape(const Namesakes& namesakes, const FunctionEvidence& evidence) {
  if (evidence.fingerprint.size() <= hex_word_size) return nullptr;
  const auto found = namesakes.by_shape.find(std::string(evidence.fingerprint.substr(hex_word_size)));
  return found != namesakes.by_shape.end() && found->second.size() == 1 ? found->second.front() : nullptr;
}

}  // namespace moonstate::detail
