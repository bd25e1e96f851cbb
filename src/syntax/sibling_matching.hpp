#pragma once

#include <functional>
#include <memory>
#include <set>
#include <span>

#include "syntax/outline.hpp"

namespace moonstate::detail {

/// Pairs the old and the new functions of one parent. Each pass takes only pairs that are unique on both
/// sides.
class SiblingMatching {
 public:
  using Functions = std::vector<const FunctionSigns*>;

  SiblingMatching(Functions before, Functions after);

  /// By all three signs, by a declared name, and then by the body.
  void match_exactly();
  /// These take a function out of the passes that follow.
  void withdraw_old(std::size_t old) { is_old_open_[old] = false; }
  void withdraw_new(std::size_t now) { is_new_open_[now] = false; }
  /// The open ones whose name and setting no function on the other side has.
  std::vector<std::size_t> old_strangers() const { return strangers(before_, is_old_open_, after_); }
  std::vector<std::size_t> new_strangers() const { return strangers(after_, is_new_open_, before_); }
  /// By a clear likeness of body, and then by name and setting.
  void match_edited();

  /// Last: where all that an old function could be have one text, it is any of them.
  void match_twins();
  /// Whether its match may be another's too.
  bool is_twin(std::size_t old) const { return twins_.contains(old); }

  /// The place of an old function among the new.
  std::optional<std::size_t> match(std::size_t old) const { return matches_[old]; }
  /// For one without a match: the new ones that have some claim to it.
  std::vector<std::size_t> candidates(std::size_t old) const;

 private:
  using Key = std::function<std::optional<std::uint64_t>(const FunctionSigns&)>;
  struct Group {
    std::vector<std::size_t> before;
    std::vector<std::size_t> after;
  };

  static std::vector<std::size_t> strangers(const Functions& own, const std::vector<bool>& is_open,
                                            const Functions& others);
  std::vector<Group> open_groups(const Key& key) const;
  void match_unique(const Key& key);
  void pair(std::size_t old, std::size_t now);
  bool match_alike();
  void match_by_place(const Key& key);
  void match_by_setting(const Key& key);
  /// Whether the two stand on different sides of a pair.
  bool have_crossed(std::size_t old, std::size_t now) const;
  bool can_compare_all() const;

  Functions before_;
  Functions after_;
  std::vector<bool> is_old_open_;
  std::vector<bool> is_new_open_;
  std::vector<std::optional<std::size_t>> matches_;
  std::set<std::size_t> twins_;
  /// For `candidates`, once all passes are done.
  struct Leftovers;
  mutable std::shared_ptr<Leftovers> leftovers_;
};

/// A declared name stands for its setting.
std::uint64_t name_and_setting(const FunctionSigns& function);
/// From 0 to 1.
double likeness(const FunctionSigns& a, const FunctionSigns& b);
/// From this on, two bodies have more in common than functions of one game do by chance.
inline constexpr double some_likeness = 0.4;

}  // namespace moonstate::detail
