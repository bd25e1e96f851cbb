#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <nlohmann/json.hpp>
#include <optional>
#include <thread>

namespace moonstate::cli {

/// The messages of the Debug Adapter Protocol, on standard input and output. A thread of its own reads them,
/// so that one can stop what another has started.
class Connection {
 public:
  /// That thread calls `interrupt`, again and again, until a request to pause or to leave has been taken; or
  /// while `yields_to_any`, until any has.
  explicit Connection(std::function<void()> interrupt);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  /// Waits for a `disconnect`, or for the end of the input.
  ~Connection() { reader_.join(); }

  bool has_request();
  /// Nothing once the editor has gone. What is no JSON comes as a discarded value.
  std::optional<nlohmann::json> take();
  void send(nlohmann::json message);

  std::atomic<bool> yields_to_any = false;

 private:
  void read_all();

  std::function<void()> interrupt_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::optional<nlohmann::json>> requests_;
  std::int64_t sent_ = 0;
  std::thread reader_;
};

}  // namespace moonstate::cli
