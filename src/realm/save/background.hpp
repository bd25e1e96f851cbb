#pragma once

#include <deque>
#include <future>
#include <utility>

namespace moonstate::detail {

/// For as long as the result lasts, `exit` waits.
std::shared_ptr<void> delay_exit();

/// Runs jobs on another thread, one after another, in the order given. `exit` waits for them.
class Background {
 public:
  Background() = default;
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  ~Background() { wait(); }

  /// Each job holds a whole capture, so one that comes while two are unfinished must wait for the older.
  void wait_for_room() { wait_until_at_most(1); }
  void wait() { wait_until_at_most(0); }

  template <typename Job>
  std::future<void> run(Job job) {
    std::packaged_task<void()> task(std::move(job));
    std::future<void> outcome = task.get_future();
    std::shared_future<void> earlier = jobs_.empty() ? std::shared_future<void>() : jobs_.back();
    // The outcome is not this future, so that dropping it does not block.
    jobs_.push_back(
        std::async(std::launch::async, [earlier, task = std::move(task), delay = delay_exit()]() mutable {
          if (earlier.valid()) std::exchange(earlier, {}).wait();
          std::exchange(task, {})();
          delay.reset();
        }));
    return outcome;
  }

 private:
  void wait_until_at_most(std::size_t unfinished) {
    for (; jobs_.size() > unfinished; jobs_.pop_front()) jobs_.front().wait();
  }

  std::deque<std::shared_future<void>> jobs_;
};

}  // namespace moonstate::detail
