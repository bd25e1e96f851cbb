#pragma once

#include "syntax/flow.hpp"

namespace moonstate::detail {

/// Pairs the steps of an old function with those of its new one: first those whose text is unique on both
/// sides, wherever they stand; then, between such neighbours, by less and less of their text.
class StepAlignment {
 public:
  StepAlignment(std::span<const Step> before, std::span<const Step> after);

  std::optional<std::size_t> match(std::size_t old) const;
  /// Whether new steps that are no other's have the text of this old one.
  bool has_namesakes(std::size_t old) const;
  bool is_taken(std::size_t now) const { return new_.partners[now] != none; }

  const Flow& old_flow() const { return old_.flow; }
  const Flow& new_flow() const { return new_.flow; }

 private:
  static constexpr std::size_t none = SIZE_MAX;
  enum class Evidence { text_and_conditions, text, shape_and_conditions, shape, head };

  struct Side {
    explicit Side(std::span<const Step> its_steps)
        : steps(its_steps), flow(its_steps), partners(its_steps.size(), none), has_moved(its_steps.size()) {}

    std::uint64_t key(std::size_t step, Evidence evidence) const;

    std::span<const Step> steps;
    Flow flow;
    std::vector<std::size_t> partners;
    /// It has no partner, though the other side has its text to spare. So it is no edit of anything near.
    std::vector<bool> has_moved;
  };
  /// The steps between two pairs, on both sides.
  struct Gap {
    std::size_t old_first, old_end, new_first, new_end;
  };

  std::vector<Gap> gaps() const;
  bool match_in(const Gap& gap, Evidence evidence, bool takes_runs);
  void note_moved_steps();

  Side old_;
  Side new_;
};

}  // namespace moonstate::detail
