#pragma once

#include <string>
#include <string_view>

// Text of a save or a script must not drive a terminal.
namespace moonstate::detail {

/// With `\n`, `\t` or `\x1b` and the like for each control character, and for each byte that is not UTF-8.
std::string printable(std::string_view text);
/// The same, but line ends and tabs stay.
std::string printable_lines(std::string_view text);

}  // namespace moonstate::detail
