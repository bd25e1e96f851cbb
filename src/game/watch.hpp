#pragma once

#include <chrono>

#include "script/modules/program.hpp"

namespace moonstate::detail {

/// Polls the files that a game has read, so it needs no code for each system and sees through an editor's
/// save-by-rename. A file in a folder is read again only when its size or its time has changed.
class Watch {
 public:
  using Clock = std::chrono::steady_clock;

  /// True once for each change that has stood still for 100 ms.
  bool has_settled_change(const Program& program, Clock::time_point now);
  /// What a reload that failed had read is watched too, since the mend may be there.
  void set_rejected(std::shared_ptr<const Program> program);

 private:
  std::shared_ptr<const Program> rejected_;
  Clock::time_point next_poll_;
  Clock::time_point seen_since_;
  std::uint64_t seen_ = 0;
  std::optional<std::uint64_t> tried_;
};

}  // namespace moonstate::detail
