#pragma once

#include <fmt/format.h>

#include <functional>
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

/// Runs the host's own code, which must raise no Lua error. What it throws becomes an Error about `subject`.
template <typename Work>
decltype(auto) from_host(std::string_view subject, Work&& work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    fail("{}: {}", subject, error.what());
  } catch (...) {
    fail("{}: it threw something that is no std::exception", subject);
  }
}

template <typename Result, typename... Args>
void guard_callback(std::function<Result(Args...)>& callback, const char* name) {
  if (!callback) return;
  callback = [name, own = std::move(callback)](Args... arguments) {
    return from_host(name, [&] { return own(arguments...); });
  };
}

}  // namespace moonstate::detail
