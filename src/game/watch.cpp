#include "game/watch.hpp"

#include <moonstate/error.hpp>
#include <utility>

#include "base/hash.hpp"

namespace moonstate::detail {

bool Watch::has_settled_change(const Program& program, Clock::time_point now) {
  using namespace std::chrono_literals;
  if (now < next_poll_) return false;
  next_poll_ = now + 50ms;
  std::uint64_t own = 0;
  std::uint64_t others = 0;
  try {
    own = program.digest(true);
    if (rejected_) others = rejected_->digest(true);
  } catch (const Error&) {
    // An editor may hold a file shut while it writes.
    return false;
  }
  if (const std::uint64_t all = Hash().add(own).add(others).value(); all != std::exchange(seen_, all))
    seen_since_ = now;
  const bool is_new = own != tried_ || (rejected_ && others != rejected_->digest(false));
  if (own == program.digest(false) || !is_new || now - seen_since_ < 100ms) {
    if (own == program.digest(false)) tried_.reset();
    return false;
  }
  tried_ = own;
  rejected_.reset();
  return true;
}

void Watch::set_rejected(std::shared_ptr<const Program> program) { rejected_ = std::move(program); }

}  // namespace moonstate::detail
