#pragma once

#include <functional>
#include <moonstate/snapshot.hpp>
#include <span>
#include <string>

namespace moonstate::detail {

/// Gives the two sides of each line of `show`.
void list_values(const Snapshot& snapshot, std::string_view path,
                 const std::function<void(const std::string& path, const std::string& text)>& take);

/// Whether a path leads to the game's data, as opposed to its code, its tasks, its clock or moonstate's own
/// records.
bool is_path_of_data(std::string_view path);

/// A copy of `now` in which the scalars at these paths are as `then` has them. Paths that lead to none in
/// either, or into what only boot has made, are passed over.
Snapshot with_old_values(const Snapshot& now, const Snapshot& then, std::span<const std::string> paths);

}  // namespace moonstate::detail
