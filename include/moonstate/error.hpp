#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace moonstate {

/// What every call throws when it fails, aside from std::bad_alloc and what `on_error` or `on_notice` throws.
/// `what()` names the file or path, and the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An error that a script raised. `what()` starts with `file:line` where Lua knows it.
class ScriptError : public Error {
 public:
  ScriptError(const std::string& message, std::string traceback)
      : Error(message), traceback_(std::move(traceback)) {}

  const std::string& traceback() const noexcept { return traceback_; }

 private:
  std::string traceback_;
};

}  // namespace moonstate
