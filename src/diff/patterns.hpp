#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace moonstate::detail {

/// Matches paths against `--ignore` patterns, a step at a time.
class Patterns {
 public:
  using State = std::uint32_t;

  explicit Patterns(const std::vector<std::string>& patterns);

  /// The state at the root. In state 0, nothing further can match.
  State start() const { return start_; }
  /// A step may have a second spelling.
  State after(State state, const std::string& step, const std::string& or_step = "");
  bool is_ignored(State state) const { return ignored_[state]; }

 private:
  State state_of(std::vector<std::size_t> places);

  /// All patterns in a row, each ended by an empty step.
  std::vector<std::string> steps_;
  std::vector<std::vector<std::size_t>> places_;
  std::vector<bool> ignored_;
  std::map<std::vector<std::size_t>, State> states_;
  State start_ = 0;
};

}  // namespace moonstate::detail
