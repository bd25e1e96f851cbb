#pragma once

#include <moonstate/problem.hpp>
#include <nlohmann/json_fwd.hpp>

// What the reports of the tools share.
namespace moonstate::detail {

/// As a code span, where no markup, link or mention can start.
std::string markdown_cell(const std::string& text);
nlohmann::ordered_json json_of(const Problem& problem);

}  // namespace moonstate::detail
