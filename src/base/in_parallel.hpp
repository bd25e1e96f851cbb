#pragma once

#include <future>
#include <thread>

namespace moonstate::detail {

/// Calls `work(i)` for each i below `count`, in any order. For work on that many `bytes` of memory, a second
/// thread helps where it pays: one core alone cannot draw all that memory can give.
template <typename Work>
void in_parallel(std::size_t count, std::size_t bytes, Work work) {
  constexpr std::size_t least_bytes = std::size_t{4} << 20;
  static const bool has_second_core = std::thread::hardware_concurrency() > 1;
  std::atomic<std::size_t> next = 0;
  const auto take_turns = [&] {
    for (std::size_t i = 0; (i = next++) < count;) work(i);
  };
  std::future<void> helper;
  if (bytes >= least_bytes && has_second_core)
    helper = std::async(std::launch::async | std::launch::deferred, take_turns);
  take_turns();
  if (helper.valid()) helper.get();
}

}  // namespace moonstate::detail
