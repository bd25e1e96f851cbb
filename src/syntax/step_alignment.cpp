#include "syntax/step_alignment.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/hash.hpp"
#include "base/longest_ascending.hpp"

namespace moonstate::detail {

std::uint64_t StepAlignment::Side::key(std::size_t step, Evidence evidence) const {
  const Step& own = steps[step];
  Hash hash;
  hash.add(static_cast<std::uint64_t>(own.is_call() ? Step::call : own.kind));
  if (evidence == Evidence::text_and_conditions || evidence == Evidence::shape_and_conditions)
    hash.add(flow.conditions(step));
  if (evidence <= Evidence::text) return hash.add(own.text).value();
  return hash.add(evidence == Evidence::head ? own.head : own.text_without_literals).value();
}

StepAlignment::StepAlignment(std::span<const Step> before, std::span<const Step> after)
    : old_(before), new_(after) {
  using enum Evidence;
  const Gap whole{0, before.size(), 0, after.size()};
  match_in(whole, text_and_conditions, false);
  match_in(whole, text, false);
  // Each pair that is found splits its gap, in which better evidence may then be unique.
  constexpr int most_rounds = 64;
  for (int round = 0; round < most_rounds; ++round) {
    note_moved_steps();
    const std::vector<Gap> all = gaps();
    const auto match_by = [&](Evidence evidence, bool takes_runs) {
      return std::ranges::count_if(all,
                                   [&](const Gap& gap) { return match_in(gap, evidence, takes_runs); }) != 0;
    };
    const auto has_found = [&](Evidence evidence) {
      return match_by(evidence, false) || match_by(evidence, true);
    };
    if (std::ranges::none_of(std::array{text_and_conditions, text, shape_and_conditions, shape, head},
                             has_found))
      break;
  }
}

void StepAlignment::note_moved_steps() {
  for (const auto& [side, other] : {std::pair(&old_, &new_), std::pair(&new_, &old_)}) {
    std::set<std::uint64_t> spare;
    for (std::size_t step = 0; step < other->steps.size(); ++step) {
      if (other->partners[step] == none) spare.insert(other->key(step, Evidence::text));
    }
    for (std::size_t step = 0; step < side->steps.size(); ++step)
      side->has_moved[step] = spare.contains(side->key(step, Evidence::text));
  }
}

std::vector<StepAlignment::Gap> StepAlignment::gaps() const {
  std::vector<std::size_t> paired;
  for (std::size_t now = 0; now < new_.steps.size(); ++now) {
    if (new_.partners[now] != none) paired.push_back(now);
  }
  std::vector<Gap> all = {{0, 0, 0, 0}};
  for (const std::size_t now :
       longest_ascending(paired, [&](std::size_t step) { return new_.partners[step]; })) {
    all.back().old_end = new_.partners[now];
    all.back().new_end = now;
    all.push_back({new_.partners[now] + 1, 0, now + 1, 0});
  }
  all.back().old_end = old_.steps.size();
  all.back().new_end = new_.steps.size();
  std::erase_if(all,
                [](const Gap& gap) { return gap.old_first == gap.old_end || gap.new_first == gap.new_end; });
  return all;
}

/// With `takes_runs`, steps that look alike pair in order where both sides have as many. Returns whether it
/// has paired any.
bool StepAlignment::match_in(const Gap& gap, Evidence evidence, bool takes_runs) {
  std::map<std::uint64_t, std::array<std::vector<std::size_t>, 2>> groups;
  const auto gather = [&](const Side& side, std::size_t first, std::size_t end, std::size_t half) {
    for (std::size_t step = first; step < end; ++step) {
      if (side.partners[step] == none && side.steps[step].kind != Step::end &&
          (evidence <= Evidence::text || !side.has_moved[step]))
        groups[side.key(step, evidence)][half].push_back(step);
    }
  };
  gather(old_, gap.old_first, gap.old_end, 0);
  gather(new_, gap.new_first, gap.new_end, 1);
  bool has_found = false;
  for (const auto& group : groups) {
    const auto& [olds, news] = group.second;
    if (olds.size() != news.size() || (olds.size() > 1 && !takes_runs)) continue;
    for (std::size_t i = 0; i < olds.size(); ++i) new_.partners[old_.partners[olds[i]] = news[i]] = olds[i];
    has_found = true;
  }
  return has_found;
}

std::optional<std::size_t> StepAlignment::match(std::size_t old) const {
  return old_.partners[old] == none ? std::nullopt : std::optional(old_.partners[old]);
}

bool StepAlignment::has_namesakes(std::size_t old) const { return old_.has_moved[old]; }

}  // namespace moonstate::detail
