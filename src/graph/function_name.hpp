#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "graph/graph.hpp"

// The parts of a `$fn`, such as `lib/purse.lua:new/earn`.
namespace moonstate::detail {

std::string_view file_of_function(std::string_view name);
/// In the place of a file, for a text that `load` compiled during play.
inline constexpr std::string_view loaded_text_prefix = "text#";
inline bool is_loaded_text(std::string_view file) {
  return file.starts_with(loaded_text_prefix) && !file.ends_with(".lua");
}
/// "the function 'patrol' in sentry.lua"
std::string describe_function(std::string_view name);

/// What a file's part of the `outline` calls a function: `new/earn`, or with its `$nth`, `new/earn#2`.
std::string outline_key(std::string_view name, std::int64_t nth);

}  // namespace moonstate::detail
