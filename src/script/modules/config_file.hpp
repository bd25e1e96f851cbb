#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

namespace moonstate::detail {

/// Reads a JSON object that may have comments. An empty text is an empty object. An Error gives the line.
/// With `refuses_twins`, a key that stands twice in an object is one too.
nlohmann::ordered_json parse_config(std::string_view text, bool refuses_twins = false);

/// The same for what Luau and editors accept too: Lua's comments, single quotes and trailing commas.
nlohmann::ordered_json parse_loose_config(std::string_view text);

}  // namespace moonstate::detail
