#pragma once

#include "script/modules/program.hpp"

namespace moonstate::detail {

/// The file that `require(spelt)` means in the file `from`. The error lists the paths tried.
std::string find_module(const Program& program, std::string_view spelt, std::string_view from);

/// The folder that an alias, in lower case, stands for in the file `from`. Fails if there is no such alias.
std::string alias_target(const Program& program, const std::string& alias, std::string_view from);

/// Whether a path that a save names lies in the game's folder, or under one of its aliases.
bool may_reach(const Program& program, std::string_view file);

/// A path as a Source takes it. Nothing if it leads out of the game's folder.
std::optional<std::string> path_in_game(std::string_view typed);
/// A file's one name, however it was spelt.
std::string dotted_name(const Program& program, std::string_view file);

}  // namespace moonstate::detail
