#pragma once

#include <map>
#include <set>

#include "syntax/outline.hpp"

namespace moonstate::detail {

/// For the head of each call in a file, the heads of the statements that it runs: in the function that it
/// calls, and in those that this calls itself.
using CallEffects = std::map<Sign, std::set<Sign>>;

/// By their own names. Null for a name that several have.
using DeclaredFunctions = std::map<std::string_view, const FunctionOutline*>;

void add_declared_functions(const Outline& outline, DeclaredFunctions& declared);
/// A name that the file does not declare is sought among those of the whole program.
CallEffects find_call_effects(const FileSyntax& syntax, const Outline& outline,
                              const DeclaredFunctions& of_program);

/// Without the table that it is declared in.
inline std::string_view own_name(const FunctionOutline& function) {
  return std::string_view(function.signs.name).substr(function.signs.name.find_last_of(".:") + 1);
}

}  // namespace moonstate::detail
