#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>

#include "syntax/file_syntax.hpp"

namespace moonstate::detail {

using Literal = std::variant<bool, std::int64_t, double, std::string>;
using Constants = std::map<std::string_view, Literal>;

/// The value that Lua gives a number, a string, `true` or `false`, however it is spelt. Nothing for another
/// token.
std::optional<Literal> value_of_literal(const Token& token);

/// The value of an expression of literals and of these constants. Nothing for any other, or one that would
/// fail.
std::optional<Literal> evaluate(const FileSyntax& syntax, FileSyntax::Span span, const Constants& constants);

}  // namespace moonstate::detail
