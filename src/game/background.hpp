#pragma once

#include <future>
#include <utility>

namespace moonstate::detail {

/// Runs jobs on another thread, one after another, in the order given.
class Background {
 public:
  Background() = default;
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  ~Background() { wait(); }

  template <typename Job>
  std::future<void> run(Job job) {
    std::packaged_task<void()> task(std::move(job));
    std::future<void> outcome = task.get_future();
    // The outcome is not this future, so that dropping it does not block.
    last_ = std::async(std::launch::async, [earlier = std::move(last_), task = std::move(task)]() mutable {
      if (earlier.valid()) earlier.get();
      std::exchange(task, {})();
    });
    return outcome;
  }

  void wait() {
    if (last_.valid()) last_.get();
  }

 private:
  std::future<void> last_;
};

}  // namespace moonstate::detail
