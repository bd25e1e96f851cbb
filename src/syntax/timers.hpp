#pragma once

#include <map>
#include <set>

#include "syntax/outline.hpp"

namespace moonstate::detail {

/// For each function of a file, those that it leaves to run later: the ones that it makes and hands to a
/// call, and those that these call by name. What it hands over with an event's name may never run, and does
/// not count.
using Timers = std::map<std::size_t, std::set<std::size_t>>;

Timers find_timers(const FileSyntax& syntax, const Outline& outline);
/// Whether the key at a token is the goal of a tween of that object, as in `tween(1, self, {alpha = 1})`.
bool is_goal_of_tween(const FileSyntax& syntax, std::size_t token, std::string_view object);

}  // namespace moonstate::detail
