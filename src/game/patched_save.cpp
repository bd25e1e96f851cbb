#include "game/patched_save.hpp"

namespace moonstate::detail {

PatchedSave::PatchedSave(const Graph& saved, const Program& program, const Migrations& migrations)
    : saved_(saved), program_(program), outline_(std::make_unique<SavedOutline>(saved, program)) {
  if (!migrations.renames().is_empty()) apply(migrations.renames());
  if (outline_->lost_files().empty()) return;
  const auto moves = find_moved_files(outline_->program(), program);
  if (moves.empty()) return;
  Renames::Names names(moves.begin(), moves.end());
  // A problem spells its rename with the file's new path.
  for (const auto& [from, to] : migrations.last_renamed()) {
    const auto is_in = [file = file_of_function(from)](const auto& move) { return move.second == file; };
    if (Renames::kind_of(from) != Renames::Kind::file && std::ranges::any_of(moves, is_in))
      names.emplace(from, to);
  }
  Renames moved;
  moved.add_step(names, program);
  apply(moved);
}

void PatchedSave::apply(const Renames& renames) {
  renamed_ = rename(document(), renames, program_, std::bind_front(&PatchedSave::keeps_global, this), notes_);
  outline_ = std::make_unique<SavedOutline>(*renamed_, program_);
}

bool PatchedSave::keeps_global(std::string_view state, std::string_view from, std::string_view to) const {
  if (std::ranges::count(program_.state_names(), state) == 0) return false;
  const auto assigns = [&](std::string_view name) {
    return std::ranges::any_of(program_.scripts_of(state), [&](const ScriptFile& script) {
      const auto file = program_.file(script.file);
      return file && file->assigned_globals(true).contains(name);
    });
  };
  return program_.state_names().size() > 1 && assigns(from) && !assigns(to);
}

}  // namespace moonstate::detail
