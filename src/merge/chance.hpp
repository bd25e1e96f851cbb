#pragma once

#include <memory>
#include <unordered_set>

#include "document/baseline.hpp"

namespace moonstate::detail {

/// What differs among boots of the same scripts with other seeds and clocks.
class Chance {
 public:
  Chance() = default;
  Chance(const Baseline& boot, std::span<const std::shared_ptr<const Baseline>> others);

  /// Of a node of that boot: which keys or items it has; and the value under one key, or under that key of a
  /// sibling.
  bool shapes(NodeId holder) const { return is_shaped_[holder]; }
  bool decides(NodeId holder, Datum key) const;

 private:
  void compare(const Baseline& other);
  std::uint64_t place_of(NodeId holder, Datum key, bool is_of_children) const;

  const Baseline* boot_ = nullptr;
  NodeMap<bool> is_shaped_;
  NodeMap<bool> is_absent_;
  NodeLinks parents_;
  std::unordered_set<std::uint64_t> places_;
};

}  // namespace moonstate::detail
