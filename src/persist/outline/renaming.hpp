#pragma once

#include "persist/outline/saved_outline.hpp"

namespace moonstate::detail {

/// What things of a save are called today.
struct Renames {
  using Names = std::map<std::string, std::string, std::less<>>;

  Names files;
  /// Keys of `package.loaded`.
  Names modules;
};

/// The files that are gone from their paths, and clearly live on at others.
Renames find_moves(const SavedOutline& outline);

/// The document as it would be, had the game that saved it used today's names.
Graph rename(const Graph& document, const Renames& renames);

}  // namespace moonstate::detail
