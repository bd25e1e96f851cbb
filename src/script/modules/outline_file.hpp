#pragma once

#include <map>
#include <string>
#include <string_view>

// What a game that ships bytecode ships beside it, so that a load can follow its patches: the tokens of its
// sources, each on its line, without comments.
namespace moonstate::detail {

inline constexpr const char* outline_file_name = "moonstate.outline";

/// Both go by paths. They throw Error for what is no Lua, and no such file.
std::string write_outline_file(const std::map<std::string, std::string>& sources);
std::map<std::string, std::string> read_outline_file(std::string_view bytes);

}  // namespace moonstate::detail
