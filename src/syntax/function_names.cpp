#include "syntax/function_names.hpp"

#include <span>
#include <utility>

namespace moonstate::detail {

void FunctionNames::in_field(std::size_t since, const std::string& step) {
  for (Unnamed& each : std::span(unnamed_).subspan(since)) {
    const std::string_view identity = std::exchange(each.identity, {});
    each.goes_by_place = each.goes_by_place || (step.empty() && identity.empty());
    each.path.insert(0, step.empty() ? "[" + std::string(identity) + "]" : step);
  }
}

void FunctionNames::in_constructor(std::size_t since, Sign setting, std::string_view identity) {
  for (Unnamed& each : std::span(unnamed_).subspan(since)) {
    each.setting = each.setting.value_or(setting);
    each.identity = identity;
  }
}

void FunctionNames::in_call(std::size_t since, const std::string& callee, Sign setting) {
  for (Unnamed& each : std::span(unnamed_).subspan(since)) {
    each.goes_by_place = each.goes_by_place || each.identity.empty();
    each.path.insert(0, "(" + std::string(each.identity) + ")");
  }
  finish(since, callee, setting, true);
}

void FunctionNames::in_statement(std::size_t since, const std::string& target, Sign setting) {
  finish(since, target.empty() ? "return" : target, setting, !target.empty());
}

void FunctionNames::finish(std::size_t since, const std::string& start, Sign setting, bool is_own) {
  for (const Unnamed& each : std::span(unnamed_).subspan(since)) {
    FunctionSigns& signs = outline_[each.function].signs;
    signs.name = start + each.path;
    signs.is_declared = !each.goes_by_place && (is_own || !each.path.empty());
    signs.setting = each.setting.value_or(setting);
  }
  unnamed_.resize(since);
}

}  // namespace moonstate::detail
