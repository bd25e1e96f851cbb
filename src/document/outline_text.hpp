#pragma once

#include <span>

#include "syntax/outline.hpp"
#include "syntax/vocabulary.hpp"

// How a save spells signs and steps; docs/format.md defines it. Reading fails for text that is invalid.
namespace moonstate::detail {

std::string write_signs(const FunctionSigns& signs);
FunctionSigns read_signs(std::string_view text);

std::string write_steps(std::span<const Step> steps);
std::vector<Step> read_steps(std::string_view text);

std::string write_tally(const Tally& tally);
Tally read_tally(std::string_view text);

}  // namespace moonstate::detail
