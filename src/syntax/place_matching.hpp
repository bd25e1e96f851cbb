#pragma once

#include "syntax/call_effects.hpp"
#include "syntax/step_alignment.hpp"

// Whether a task that waited at a step of an old function can carry on after the same step of its new one.
namespace moonstate::detail {

/// Where a local of the new function gets its value.
struct LocalSource {
  /// Its place among the old locals.
  std::optional<std::size_t> old;
  /// Or else its initialiser; "nil" for one that nothing reads.
  std::string_view literal;
};

class PlaceMatching {
 public:
  struct Place {
    std::size_t step = 0;
    /// Why the task cannot carry on, as the end of "the function has changed: ..."; empty if it can.
    std::string obstacle;
    bool is_gone = false;
    /// Whether the obstacle is only in the statements around the call.
    bool has_crossing = false;
  };
  struct Locals {
    std::vector<LocalSource> sources;
    std::string obstacle;
  };

  /// All must outlive it. With `effects`, a statement is seen to cross the call also where it moves into a
  /// helper or out of one.
  PlaceMatching(std::span<const Step> before, const FunctionOutline& after,
                const CallEffects* effects = nullptr)
      : before_(before), after_(after), effects_(effects), alignment_(before, after.steps) {}

  /// `old` is a call or a generic `for`. With `has_same_shape`, the two functions differ only in the text of
  /// their strings, so a call that nothing tells apart keeps its place.
  Place find_place(std::size_t old, bool has_same_shape = false) const;
  /// For a call that is gone: the call after which the next statement that both functions share comes.
  std::optional<Place> find_place_before_next(std::size_t old) const;
  /// The names are those of the locals that Lua has in registers at the two steps. With `has_same_shape`, one
  /// that has only another name keeps its value.
  Locals find_locals(std::size_t old, std::span<const std::string_view> old_names, std::size_t now,
                     std::span<const std::string_view> new_names, bool has_same_shape = false) const;

 private:
  std::optional<std::vector<std::size_t>> pair_loops(std::size_t old, std::size_t now) const;
  /// What a statement is known by when it crosses a call: its text, its shape, and what it assigns.
  std::set<Sign> marks_of(const Step& statement, const Step& call) const;
  std::string find_crossing(std::size_t old, std::size_t now) const;
  std::string find_lost_undoing(std::size_t old, std::size_t now) const;

  std::span<const Step> before_;
  const FunctionOutline& after_;
  const CallEffects* effects_;
  StepAlignment alignment_;
};

}  // namespace moonstate::detail
