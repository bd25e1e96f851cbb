#include "diff/patterns.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "graph/path.hpp"

namespace moonstate::detail {

Patterns::Patterns(const std::vector<std::string>& patterns) {
  state_of({});
  std::vector<std::size_t> starts;
  for (const std::string& pattern : patterns) {
    if (pattern.empty()) fail("a pattern cannot be empty");
    // The document's own fields stand in angle brackets, which are a nuisance in a shell.
    const bool is_own = pattern == "tick" || pattern == "random" || pattern == "version" ||
                        pattern == "info" || pattern == "host";
    for (const std::string& spelling : {pattern, is_own ? "<" + pattern + ">" : pattern}) {
      starts.push_back(steps_.size());
      std::ranges::move(parse_path(spelling), std::back_inserter(steps_));
      steps_.emplace_back();
    }
  }
  start_ = state_of(std::move(starts));
}

Patterns::State Patterns::state_of(std::vector<std::size_t> places) {
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (steps_[places[i]] == "**") places.push_back(places[i] + 1);
  }
  std::ranges::sort(places);
  places.erase(std::unique(places.begin(), places.end()), places.end());
  const auto [known, is_new] = states_.emplace(places, static_cast<State>(places_.size()));
  if (is_new) {
    ignored_.push_back(std::ranges::any_of(places, [&](std::size_t place) { return steps_[place].empty(); }));
    places_.push_back(std::move(places));
  }
  return known->second;
}

Patterns::State Patterns::after(State state, const std::string& step, const std::string& or_step) {
  if (step.empty() || ignored_[state]) return state;
  std::vector<std::size_t> next;
  for (const std::size_t place : places_[state]) {
    if (steps_[place] == "**") next.push_back(place);
    if (steps_[place] == "*" || steps_[place] == step || (!or_step.empty() && steps_[place] == or_step))
      next.push_back(place + 1);
  }
  return state_of(std::move(next));
}

}  // namespace moonstate::detail
