#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <moonstate/error.hpp>
#include "base/printable.hpp"

namespace moonstate {
namespace {

std::string list_messages(const std::vector<Problem>& problems) {
  constexpr std::size_t most_listed = 20;
  std::string text;
  for (std::size_t i = 0; i < std::min(problems.size(), most_listed); ++i)
    text += (i == 0 ? "" : "\n") + detail::printable_lines(problems[i].message);
  if (problems.size() > most_listed) text += fmt::format("\n... and {} more", problems.size() - most_listed);
  return text;
}

Problem script_problem(const std::string& message) {
  Problem problem{.code = Code::script_error, .message = message};
  constexpr std::string_view suffix = ".lua:";
  const std::size_t end = message.find(suffix);
  if (end == std::string::npos || message.find(": ") < end) return problem;
  std::from_chars(message.data() + end + suffix.size(), message.data() + message.size(), problem.line);
  problem.file = message.substr(0, end + suffix.size() - 1);
  return problem;
}

}  // namespace

std::string_view name_of(Code code) {
  switch (code) {
    case Code::other: break;
    case Code::script_error: return "script_error";
    case Code::not_found: return "not_found";
    case Code::cannot_read: return "cannot_read";
    case Code::cannot_write: return "cannot_write";
    case Code::disk_full: return "disk_full";
    case Code::damaged: return "damaged";
    case Code::too_large: return "too_large";
    case Code::other_game: return "other_game";
    case Code::newer_version: return "newer_version";
    case Code::unknown_layout: return "unknown_layout";
    case Code::unsaveable: return "unsaveable";
    case Code::host_mismatch: return "host_mismatch";
    case Code::state_gone: return "state_gone";
    case Code::function_gone: return "function_gone";
    case Code::function_ambiguous: return "function_ambiguous";
    case Code::upvalue_missing: return "upvalue_missing";
    case Code::task_stale: return "task_stale";
    case Code::record_gone: return "record_gone";
    case Code::record_ambiguous: return "record_ambiguous";
    case Code::change_dropped: return "change_dropped";
    case Code::module_failed: return "module_failed";
    case Code::loaded_code: return "loaded_code";
    case Code::field_missing: return "field_missing";
    case Code::plays_differently: return "plays_differently";
    case Code::not_arrived: return "not_arrived";
  }
  return "other";
}

Error::Error(const std::string& message, Code code)
    : Error(std::vector{Problem{.code = code, .message = message}}) {}

Error::Error(std::vector<Problem> problems) : std::runtime_error(list_messages(problems)) {
  if (problems.empty()) problems.emplace_back();
  for (Problem& problem : problems) problem.message = detail::printable_lines(problem.message);
  problems_ = std::make_shared<const std::vector<Problem>>(std::move(problems));
}

Error Error::about(std::string_view subject) const {
  Error longer(fmt::format("{}: {}", subject, what()));
  longer.problems_ = problems_;
  return longer;
}

ScriptError::ScriptError(const std::string& message, std::string traceback)
    : Error(std::vector{script_problem(message)}), traceback_(std::move(traceback)) {}

}  // namespace moonstate
