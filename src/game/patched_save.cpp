#include "game/patched_save.hpp"

#include "persist/outline/renaming.hpp"

namespace moonstate::detail {

PatchedSave::PatchedSave(const Graph& saved, const Program& program)
    : saved_(saved), outline_(std::make_unique<SavedOutline>(saved, program)) {
  const Renames moves = find_moves(*outline_);
  if (!moves.files.empty())
    outline_ = std::make_unique<SavedOutline>(renamed_.emplace(rename(saved, moves)), program);
}

}  // namespace moonstate::detail
