#pragma once

#include <span>

#include "syntax/outline.hpp"

// How a save spells signs and steps; docs/format.md defines it. Reading fails for text that is invalid.
namespace moonstate::detail {

/// Unless `is_full`, it leaves out what only an edited function is found by.
std::string write_signs(const FunctionSigns& signs, bool is_full);
FunctionSigns read_signs(std::string_view text);

std::string write_steps(std::span<const Step> steps);
std::vector<Step> read_steps(std::string_view text);

}  // namespace moonstate::detail
