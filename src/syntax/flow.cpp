#include "syntax/flow.hpp"

#include <algorithm>

#include "base/hash.hpp"

namespace moonstate::detail {

Flow::Flow(std::span<const Step> steps)
    : steps_(steps),
      parents_(steps.size(), none),
      ends_(steps.size(), steps.size()),
      other_branches_(steps.size(), none),
      conditions_(steps.size()) {
  std::size_t open = none;
  for (std::size_t at = 0; at < steps.size(); ++at) {
    const Step& step = steps[at];
    if (open != none && (step.kind == Step::end || step.kind == Step::else_block)) {
      ends_[open] = at;
      if (step.kind == Step::else_block) other_branches_[other_branches_[at] = open] = at;
      open = parents_[open];
    }
    parents_[at] = open;
    if (open != none)
      conditions_[at] = Hash()
                            .add(conditions_[open])
                            .add(static_cast<std::uint64_t>(steps[open].kind))
                            .add(steps[open].text)
                            .value();
    if (step.is_loop() || step.kind == Step::then_block || step.kind == Step::else_block) open = at;
  }
}

std::vector<std::size_t> Flow::loops_around(std::size_t step) const {
  std::vector<std::size_t> loops;
  for (std::size_t block = step; block != none; block = parents_[block]) {
    if (steps_[block].is_loop()) loops.push_back(block);
  }
  std::ranges::reverse(loops);
  return loops;
}

std::vector<Flow::Order> Flow::order_around(std::size_t step) const {
  std::vector<Order> order(steps_.size(), Order::after);
  std::fill_n(order.begin(), step, Order::before);
  order[step] = Order::same;
  for (std::size_t block = parents_[step]; block != none; block = parents_[block]) {
    const std::size_t other = other_branches_[block];
    for (std::size_t at = other + 1; other != none && at < ends_[other]; ++at)
      order[at] = Order::in_other_branch;
  }
  return order;
}

}  // namespace moonstate::detail
