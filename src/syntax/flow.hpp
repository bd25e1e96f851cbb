#pragma once

#include <span>

#include "syntax/outline.hpp"

namespace moonstate::detail {

/// The blocks of a function, from its steps. Those may come from a save, so any sequence will do.
class Flow {
 public:
  enum class Order : std::uint8_t { before, same, after, in_other_branch };

  explicit Flow(std::span<const Step> steps);

  /// A hash of the conditions and loops around a step.
  std::uint64_t conditions(std::size_t step) const { return conditions_[step]; }
  /// The steps of the loops around a step, outermost first; a loop is around itself.
  std::vector<std::size_t> loops_around(std::size_t step) const;
  /// The step at which a block ends.
  std::size_t end_of(std::size_t block) const { return ends_[block]; }
  /// How each step stands to this one, within one pass through the function.
  std::vector<Order> order_around(std::size_t step) const;

 private:
  static constexpr std::size_t none = SIZE_MAX;

  std::span<const Step> steps_;
  std::vector<std::size_t> parents_;
  std::vector<std::size_t> ends_;
  /// For a `then` block its `else` block, and the other way round.
  std::vector<std::size_t> other_branches_;
  std::vector<std::uint64_t> conditions_;
};

}  // namespace moonstate::detail
