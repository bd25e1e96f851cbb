#include "diff/report_text.hpp"

#include <fmt/format.h>

namespace moonstate::detail {

std::string markdown_cell(const std::string& text) {
  std::string cell;
  for (const char letter : text)
    cell += std::string_view("\\`*_[]<>&|~!@#$:\r\n").find(letter) == std::string_view::npos
                ? std::string(1, letter)
                : fmt::format("&#{};", int{letter});
  return text.empty() ? "" : "<code>" + cell + "</code>";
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
