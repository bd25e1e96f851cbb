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
/// In the place of a file that a host has run again with another text: `rerun#<hash>#rules` for `rules.lua`.
inline constexpr std::string_view rerun_prefix = "rerun#";
/// The `$fn` that such a function would have in its file.
std::string name_before_rerun(std::string_view name);
/// "the function 'patrol' in sentry.lua"
std::string describe_function(std::string_view name);

/// What a file's part of the `outline` calls a function: `new/earn`, or with its `$nth`, `new/earn#2`.
std::string outline_key(std::string_view name, std::int64_t nth);

}  // namespace moonstate::detail
