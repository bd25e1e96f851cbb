#pragma once

#include <optional>
#include <string>
#include <string_view>

// A slot may have any name. One that is a valid file name on every system is its file's stem as it is. Any
// other is escaped, and marked with `%%` at its end: `Now what?` is `Now what%3F%%`.
namespace moonstate::detail {

/// Fails for a name that is empty or too long.
std::string stem_of_slot(std::string_view name);
/// Nothing for a stem that no name gives.
std::optional<std::string> slot_of_stem(std::string_view stem);

}  // namespace moonstate::detail
