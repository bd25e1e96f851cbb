#include "realm/save/background.hpp"

#include <condition_variable>
#include <cstdlib>
#include <mutex>

namespace moonstate::detail {
namespace {

struct ExitDelays {
  std::mutex mutex;
  std::condition_variable has_fallen;
  int count = 0;
};

/// Never destroyed, since a job may end after the wait for it has.
ExitDelays& exit_delays() {
  static ExitDelays& delays = *new ExitDelays;
  return delays;
}

void wait_before_exit() {
  // Windows has ended the other threads by the time that a DLL hears of the exit.
  constexpr std::chrono::seconds patience{60};
  ExitDelays& delays = exit_delays();
  std::unique_lock lock(delays.mutex);
  delays.has_fallen.wait_for(lock, patience, [&] { return delays.count == 0; });
}

}  // namespace

std::shared_ptr<void> delay_exit() {
  [[maybe_unused]] static const int registered = std::atexit(wait_before_exit);
  const auto change = [](int step) {
    const std::lock_guard guard(exit_delays().mutex);
    exit_delays().count += step;
    exit_delays().has_fallen.notify_all();
  };
  change(1);
  return {&exit_delays(), [change](void*) { change(-1); }};
}

}  // namespace moonstate::detail
