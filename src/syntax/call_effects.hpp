#pragma once

#include <map>
#include <set>

#include "syntax/outline.hpp"

namespace moonstate::detail {

/// For the head of each call of one of a file's own functions, the heads of the statements that it runs: in
/// that function, and in those that it calls itself.
using CallEffects = std::map<Sign, std::set<Sign>>;

CallEffects find_call_effects(const FileSyntax& syntax, const Outline& outline);

/// Without the table that it is declared in.
inline std::string_view own_name(const FunctionOutline& function) {
  return std::string_view(function.signs.name).substr(function.signs.name.find_last_of(".:") + 1);
}

}  // namespace moonstate::detail
