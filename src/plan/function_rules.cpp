#include "plan/function_rules.hpp"

#include <algorithm>

#include "base/hash.hpp"

namespace moonstate::detail {

const FunctionCode* function_by_sole_name(const Namesakes& namesakes, const FunctionEvidence& evidence) {
  return evidence.nth == 0 && namesakes.all.size() == 1 ? namesakes.all.front() : nullptr;
}

const FunctionCode* function_by_fingerprint(const Namesakes& namesakes, const FunctionEvidence& evidence) {
  const auto found =
      namesakes.by_fingerprint.find(std::string(evidence.fingerprint.substr(0, hex_word_size)));
  if (found == namesakes.by_fingerprint.end()) return nullptr;
  // They are the same code, so the place only keeps the next save equal to this one.
  const std::vector<const FunctionCode*>& alike = found->second;
  const auto same_place = std::ranges::lower_bound(alike, evidence.nth, {}, &FunctionCode::nth);
  return same_place != alike.end() && (*same_place)->nth == evidence.nth ? *same_place : alike.front();
}

const FunctionCode* function_by_shape(const Namesakes& namesakes, const FunctionEvidence& evidence) {
  if (evidence.fingerprint.size() <= hex_word_size) return nullptr;
  const auto found = namesakes.by_shape.find(std::string(evidence.fingerprint.substr(hex_word_size)));
  return found != namesakes.by_shape.end() && found->second.size() == 1 ? found->second.front() : nullptr;
}

const FunctionCode* find_function(const Namesakes& namesakes, const FunctionEvidence& evidence) {
  for (const auto rule : {function_by_sole_name, function_by_fingerprint, function_by_shape}) {
    if (const FunctionCode* code = rule(namesakes, evidence)) return code;
  }
  return nullptr;
}

}  // namespace moonstate::detail
