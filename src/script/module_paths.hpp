#pragma once

#include "script/program.hpp"

namespace moonstate::detail {

/// The file that `require(spelt)` means in the file `from`. The error lists the paths tried.
std::string find_module(const Program& program, std::string_view spelt, std::string_view from);

/// A file's one name, however it was spelt.
std::string dotted_name(const Program& program, std::string_view file);

}  // namespace moonstate::detail
