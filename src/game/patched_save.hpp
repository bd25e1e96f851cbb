#pragma once

#include "persist/outline/saved_outline.hpp"
#include "script/modules/program.hpp"

namespace moonstate::detail {

/// A save as today's program is to read it: with today's names for what a patch has moved.
class PatchedSave {
 public:
  /// Both must outlive it.
  PatchedSave(const Graph& saved, const Program& program);
  PatchedSave(const PatchedSave&) = delete;
  PatchedSave& operator=(const PatchedSave&) = delete;

  const Graph& document() const { return renamed_ ? *renamed_ : saved_; }
  const SavedOutline& outline() const { return *outline_; }

 private:
  const Graph& saved_;
  std::optional<Graph> renamed_;
  std::unique_ptr<SavedOutline> outline_;
};

}  // namespace moonstate::detail
