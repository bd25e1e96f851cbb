#pragma once

#include <fmt/format.h>

#include <moonstate/error.hpp>
#include <utility>

namespace moonstate::detail {

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(fmt::format(message, std::forward<Args>(args)...));
}

/// Runs `work`, and puts `subject` in front of the message of an Error that leaves it.
template <typename Work>
decltype(auto) about(std::string_view subject, Work&& work) {
  try {
    return work();
  } catch (const ScriptError& error) {
    throw ScriptError(fmt::format("{}: {}", subject, error.what()), error.traceback());
  } catch (const Error& error) {
    fail("{}: {}", subject, error.what());
  }
}

}  // namespace moonstate::detail
