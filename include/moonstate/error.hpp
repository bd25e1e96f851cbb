#pragma once

#include <memory>
#include <moonstate/problem.hpp>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace moonstate {

/// What every call throws when it fails, aside from std::bad_alloc and what `on_error` or `on_notice` throws.
/// `what()` names the file or path, and the cause.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, Code code = Code::other);
  /// `what()` has a line for each of the first twenty.
  explicit Error(std::vector<Problem> problems);

  /// That of the first problem.
  Code code() const noexcept { return problems_->front().code; }
  /// At least one. A refused save or load lists all that it found.
  const std::vector<Problem>& problems() const noexcept { return *problems_; }

  /// The same error, with `subject` in front of its `what()`.
  Error about(std::string_view subject) const;

 private:
  std::shared_ptr<const std::vector<Problem>> problems_;
};

/// An error that a script raised. `what()` starts with `file:line` where Lua knows it.
class ScriptError : public Error {
 public:
  ScriptError(const std::string& message, std::string traceback);
  /// For what a script asked for, and could not have. It keeps the problems of the `cause`.
  explicit ScriptError(const Error& cause, std::string traceback = {})
      : Error(cause), traceback_(std::move(traceback)) {}

  const std::string& traceback() const noexcept { return traceback_; }

 private:
  std::string traceback_;
};

}  // namespace moonstate
