#include "diff/report_text.hpp"
#include "base/printable.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace moonstate::detail {

std::string markdown_cell(const std::string& text) {
  if (text.empty()) return "";
  std::string cell;
  std::size_t backticks = 0;
  std::size_t most_backticks = 0;
  for (const char letter : printable(text)) {
    backticks = letter == '`' ? backticks + 1 : 0;
    most_backticks = std::max(most_backticks, backticks);
    // A bar ends the cell even in a span, and readers disagree on one that follows a backslash.
    cell += letter != '|' ? std::string(1, letter) : cell.ends_with('\\') ? "\\x7c" : "\\|";
  }
  const std::string fence(most_backticks + 1, '`');
  const char* padding = most_backticks == 0 ? "" : " ";
  return fence + padding + cell + padding + fence;
}

nlohmann::ordered_json json_of(const Problem& problem) {
  nlohmann::ordered_json object = {{"code", name_of(problem.code)}, {"path", problem.path}};
  if (!problem.file.empty()) object["file"] = problem.file;
  if (problem.line != 0) object["line"] = problem.line;
  object["message"] = problem.message;
  if (!problem.fix.empty()) object["fix"] = problem.fix;
  return object;
}

}  // namespace moonstate::detail
