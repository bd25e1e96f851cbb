#pragma once

#include "plan/resolve.hpp"
#include "realm/load/migrations.hpp"

namespace moonstate::detail {

/// A save as today's program is to read it: with today's names for what a patch has renamed or moved.
class PatchedSave {
 public:
  /// The first two must outlive it.
  PatchedSave(const Graph& saved, const Program& program, const Migrations& migrations);
  PatchedSave(const PatchedSave&) = delete;
  PatchedSave& operator=(const PatchedSave&) = delete;

  /// As it was written. Its nodes have the same numbers as those of `document`.
  const Graph& saved() const { return saved_; }
  const Graph& document() const { return renamed_ ? *renamed_ : saved_; }
  const SavedOutline& outline() const { return *outline_; }
  const RenameNotes& notes() const { return notes_; }

 private:
  void apply(const Renames& renames);
  bool keeps_global(std::string_view state, std::string_view from, std::string_view to) const;

  const Graph& saved_;
  const Program& program_;
  std::optional<Graph> renamed_;
  std::unique_ptr<SavedOutline> outline_;
  RenameNotes notes_;
};

}  // namespace moonstate::detail
