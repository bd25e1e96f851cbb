#include "cli/dap/connection.hpp"

#include <fmt/format.h>

#include <charconv>
#include <iostream>

#include "base/near_name.hpp"

namespace moonstate::cli {
namespace {

/// Nothing at the end of the input.
std::optional<nlohmann::json> read_message() {
  constexpr std::size_t largest = std::size_t{64} << 20;
  constexpr std::string_view field = "content-length:";
  std::size_t length = 0;
  bool has_header = false;
  for (std::string line; std::getline(std::cin, line);) {
    if (!line.empty() && line != "\r") {
      has_header = true;
      // What is left of a message that was longer than it said may stand before it.
      const std::size_t at = detail::lower_case(line).find(field);
      const std::size_t digits =
          at == std::string::npos ? at : line.find_first_not_of(' ', at + field.size());
      if (digits != std::string::npos)
        std::from_chars(line.data() + digits, line.data() + line.size(), length);
      continue;
    }
    if (!has_header) continue;
    std::string text(length > largest ? 0 : length, '\0');
    if (!std::cin.read(text.data(), std::ssize(text))) break;
    constexpr int deepest = 64;
    return nlohmann::json::parse(
        text, [](int depth, auto, auto&) { return depth <= deepest; }, false);
  }
  return std::nullopt;
}

}  // namespace

Connection::Connection(std::function<void()> interrupt) : interrupt_(std::move(interrupt)) {
  // Reading would otherwise flush the output, from the wrong thread.
  std::cin.tie(nullptr);
  reader_ = std::thread([this] { read_all(); });
}

void Connection::read_all() {
  for (bool is_last = false; !is_last;) {
    std::optional<nlohmann::json> message = read_message();
    const nlohmann::json command =
        message && message->contains("command") ? (*message)["command"] : nlohmann::json();
    is_last = !message || command == "disconnect";
    std::unique_lock lock(mutex_);
    requests_.push_back(std::move(message));
    changed_.notify_all();
    const bool is_urgent = is_last || command == "pause" || command == "cancel" || command == "terminate";
    while (!changed_.wait_for(lock, std::chrono::milliseconds(100),
                              [&] { return requests_.empty() || !(is_urgent || yields_to_any); }))
      interrupt_();
  }
}

bool Connection::has_request() {
  const std::lock_guard guard(mutex_);
  return !requests_.empty();
}

std::optional<nlohmann::json> Connection::take() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !requests_.empty(); });
  std::optional<nlohmann::json> request = std::move(requests_.front());
  requests_.pop_front();
  changed_.notify_all();
  return request;
}

void Connection::send(nlohmann::json message) {
  message["seq"] = ++sent_;
  const std::string text = message.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  fmt::print("Content-Length: {}\r\n\r\n{}", text.size(), text);
  std::fflush(stdout);
}

}  // namespace moonstate::cli
