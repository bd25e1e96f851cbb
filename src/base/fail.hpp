#pragma once

#include <fmt/format.h>

#include <functional>
#include <moonstate/error.hpp>
#include <system_error>
#include <utility>

namespace moonstate::detail {

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(fmt::format(message, std::forward<Args>(args)...));
}

template <typename... Args>
[[noreturn]] void fail(Code code, fmt::format_string<Args...> message, Args&&... args) {
  throw Error(fmt::format(message, std::forward<Args>(args)...), code);
}

/// The message ends with the fix.
[[noreturn]] inline void fail_with_fix(Code code, std::string_view path, std::string_view cause,
                                       std::string_view fix) {
  throw Error(std::vector{
      Problem{code, std::string(path), "", 0, fmt::format("{}; {}", cause, fix), std::string(fix)}});
}

/// For a save that no moonstate would have written.
template <typename... Args>
[[noreturn]] void fail_invalid(fmt::format_string<Args...> cause, Args&&... args) {
  fail(Code::damaged, "the save is invalid: {}", fmt::format(cause, std::forward<Args>(args)...));
}

/// As in "quick.sav: cannot write: No space left on device".
[[noreturn]] inline void fail_to_write(std::string_view file, std::string_view action,
                                       std::error_code cause) {
  bool is_full = cause == std::errc::no_space_on_device || cause == std::errc::file_too_large;
#ifdef EDQUOT
  is_full = is_full || cause == std::error_condition(EDQUOT, std::generic_category());
#endif
  fail(is_full ? Code::disk_full : Code::cannot_write, "{}: cannot {}: {}", file, action, cause.message());
}

/// Runs `work`, and puts `subject` in front of the message of an Error that leaves it.
template <typename Work>
decltype(auto) about(std::string_view subject, Work&& work) {
  try {
    return work();
  } catch (const ScriptError& error) {
    throw ScriptError(error.about(subject), error.traceback());
  } catch (const Error& error) {
    throw error.about(subject);
  }
}

/// Runs the host's own code, which must raise no Lua error. What it throws becomes an Error about `subject`.
template <typename Work>
decltype(auto) from_host(std::string_view subject, Work&& work, Code code = Code::host_mismatch) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    fail(code, "{}: {}", subject, error.what());
  } catch (...) {
    fail(code, "{}: it threw something that is no std::exception", subject);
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
