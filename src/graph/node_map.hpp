#pragma once

#include <array>
#include <memory>
#include <vector>

#include "graph/datum.hpp"

namespace moonstate::detail {

/// A value for each node, at the speed of a vector. It takes room only near the nodes that have one, since
/// each state of a save uses a small part of its graph.
template <typename T, T Absent = T{}>
class NodeMap {
 public:
  T operator[](NodeId id) const {
    const std::size_t page = id / page_size;
    return page < pages_.size() && pages_[page] ? (*pages_[page])[id % page_size] : Absent;
  }
  void set(NodeId id, T value) {
    const std::size_t page = id / page_size;
    if (page >= pages_.size()) pages_.resize(page + 1);
    if (!pages_[page]) (pages_[page] = std::make_unique<Page>())->fill(Absent);
    (*pages_[page])[id % page_size] = value;
  }

 private:
  static constexpr std::size_t page_size = 1024;
  using Page = std::array<T, page_size>;

  std::vector<std::unique_ptr<Page>> pages_;
};

}  // namespace moonstate::detail
