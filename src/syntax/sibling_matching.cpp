#include "syntax/sibling_matching.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/hash.hpp"
#include "syntax/token_hashes.hpp"

namespace moonstate::detail {
namespace {

/// Enough by itself, where a function's setting has changed too.
constexpr double clear_likeness = 0.7;
/// How far a likeness must stand out from the next.
constexpr double clear_lead = 0.2;

std::vector<std::size_t> open_places(const std::vector<bool>& is_open) {
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < is_open.size(); ++i) {
    if (is_open[i]) places.push_back(i);
  }
  return places;
}

/// Where there are too many to compare each with each: those that have a function's rarest words, and a
/// sample that shows how alike the others are.
class LikelyRivals {
 public:
  LikelyRivals(const SiblingMatching::Functions& functions, const std::vector<std::size_t>& places)
      : sample_(places.begin(),
                places.begin() + std::min<std::ptrdiff_t>(std::ssize(places), most_for_a_word)) {
    for (const std::size_t place : places) {
      for (const std::uint32_t word : functions[place]->sketch) by_word_[word].push_back(place);
    }
  }

  std::vector<std::size_t> of(const FunctionSigns& function) {
    std::set<std::size_t> rivals(sample_.begin(), sample_.end());
    for (const std::uint32_t word : function.sketch) {
      if (const auto& users = by_word_[word]; std::ssize(users) <= most_for_a_word)
        rivals.insert(users.begin(), users.end());
    }
    return {rivals.begin(), rivals.end()};
  }

 private:
  static constexpr std::ptrdiff_t most_for_a_word = 32;
  std::vector<std::size_t> sample_;
  std::map<std::uint32_t, std::vector<std::size_t>> by_word_;
};

/// The best and the second best of some scores.
struct Leader {
  std::size_t place = 0;
  double best = 0;
  double second = 0;

  void offer(std::size_t at, double score) {
    second = std::max(second, std::min(best, score));
    if (score <= best) return;
    place = at;
    best = score;
  }
  bool is_clear() const { return best - second >= clear_lead; }
};

}  // namespace

std::uint64_t name_and_setting(const FunctionSigns& function) {
  return Hash().add(function.name).add(function.is_declared ? 0 : function.setting).value();
}

double likeness(const FunctionSigns& a, const FunctionSigns& b) {
  const double by_words = likeness(a.sketch, b.sketch);
  // In a short function, one tuned number is much of its words.
  const bool is_only_tuned = a.body_without_numbers == b.body_without_numbers && !a.sketch.empty();
  return is_only_tuned ? clear_likeness + (1 - clear_likeness) * by_words : by_words;
}

SiblingMatching::SiblingMatching(Functions before, Functions after)
    : before_(std::move(before)),
      after_(std::move(after)),
      is_old_open_(before_.size(), true),
      is_new_open_(after_.size(), true),
      matches_(before_.size()) {}

std::vector<std::size_t> SiblingMatching::strangers(const Functions& own, const std::vector<bool>& is_open,
                                                    const Functions& others) {
  std::set<std::uint64_t> known;
  for (const FunctionSigns* other : others) known.insert(name_and_setting(*other));
  std::vector<std::size_t> found = open_places(is_open);
  std::erase_if(found, [&](std::size_t place) { return known.contains(name_and_setting(*own[place])); });
  return found;
}

void SiblingMatching::pair(std::size_t old, std::size_t now) {
  matches_[old] = now;
  is_old_open_[old] = is_new_open_[now] = false;
}

std::vector<SiblingMatching::Group> SiblingMatching::open_groups(const Key& key) const {
  std::map<std::uint64_t, Group> by_key;
  for (const std::size_t old : open_places(is_old_open_)) {
    if (const auto own = key(*before_[old])) by_key[*own].before.push_back(old);
  }
  for (const std::size_t now : open_places(is_new_open_)) {
    const auto own = key(*after_[now]);
    if (const auto group = own ? by_key.find(*own) : by_key.end(); group != by_key.end())
      group->second.after.push_back(now);
  }
  std::vector<Group> groups;
  groups.reserve(by_key.size());
  for (auto& entry : by_key) groups.push_back(std::move(entry.second));
  return groups;
}

void SiblingMatching::match_unique(const Key& key) {
  for (const Group& group : open_groups(key)) {
    if (group.before.size() == 1 && group.after.size() == 1) pair(group.before[0], group.after[0]);
  }
}

void SiblingMatching::match_exactly() {
  // Twins are the same code, so their order will do, unless one of them may have been edited.
  const auto all_signs = [](const FunctionSigns& function) {
    return Hash().add(name_and_setting(function)).add(function.body).value();
  };
  for (const Group& group : open_groups(all_signs)) {
    for (std::size_t i = 0; i < group.before.size() && group.before.size() <= group.after.size(); ++i)
      pair(group.before[i], group.after[i]);
  }
  match_unique([](const FunctionSigns& function) {
    return function.is_declared ? std::optional(name_and_setting(function)) : std::nullopt;
  });
  match_unique([](const FunctionSigns& function) { return function.body; });
}

bool SiblingMatching::can_compare_all() const {
  constexpr std::size_t most_pairs = 1 << 18;
  return open_places(is_old_open_).size() * open_places(is_new_open_).size() <= most_pairs;
}

/// Returns whether it has found any.
bool SiblingMatching::match_alike() {
  const std::vector<std::size_t> olds = open_places(is_old_open_);
  const std::vector<std::size_t> news = open_places(is_new_open_);
  std::vector<Leader> of_old(before_.size());
  std::vector<Leader> of_new(after_.size());
  std::set<std::uint64_t> old_settings;
  std::set<std::uint64_t> new_settings;
  for (const std::size_t now : news) new_settings.insert(name_and_setting(*after_[now]));
  std::optional<LikelyRivals> rivals;
  if (!can_compare_all()) rivals.emplace(after_, news);
  for (const std::size_t old : olds) {
    old_settings.insert(name_and_setting(*before_[old]));
    for (const std::size_t now : rivals ? rivals->of(*before_[old]) : news) {
      const double score = likeness(*before_[old], *after_[now]);
      of_old[old].offer(now, score);
      of_new[now].offer(old, score);
    }
  }
  bool has_found = false;
  for (const std::size_t old : olds) {
    const Leader& leader = of_old[old];
    if (!leader.is_clear() || of_new[leader.place].place != old || !of_new[leader.place].is_clear()) continue;
    // Where no setting has come or gone, no function has been replaced by another.
    const bool has_kept_settings = new_settings.contains(name_and_setting(*before_[old])) &&
                                   old_settings.contains(name_and_setting(*after_[leader.place]));
    if (leader.best < (has_kept_settings ? some_likeness : clear_likeness)) continue;
    pair(old, leader.place);
    has_found = true;
  }
  return has_found;
}

void SiblingMatching::match_by_setting() {
  const std::vector<std::size_t> olds = open_places(is_old_open_);
  const std::vector<std::size_t> news = open_places(is_new_open_);
  const bool weighs_bodies = can_compare_all();
  for (const Group& group : open_groups(name_and_setting)) {
    if (group.before.size() != 1 || group.after.size() != 1) continue;
    const FunctionSigns& old = *before_[group.before[0]];
    const FunctionSigns& now = *after_[group.after[0]];
    // The body outranks the setting: two timers may have swapped their delays.
    const double enough = std::max(likeness(old, now) + clear_lead / 2, some_likeness);
    const bool is_disputed =
        weighs_bodies &&
        (std::ranges::any_of(news,
                             [&](std::size_t other) { return likeness(old, *after_[other]) >= enough; }) ||
         std::ranges::any_of(olds,
                             [&](std::size_t other) { return likeness(*before_[other], now) >= enough; }));
    if (!is_disputed) pair(group.before[0], group.after[0]);
  }
}

void SiblingMatching::match_edited() {
  constexpr int most_rounds = 4;
  if (!can_compare_all())
    match_unique([](const FunctionSigns& function) {
      return function.sketch.empty() ? std::nullopt : std::optional(function.body_without_numbers);
    });
  // A pair that is settled no longer competes with the rest.
  for (int round = 0; round < most_rounds && match_alike();) ++round;
  match_by_setting();
}

std::vector<std::size_t> SiblingMatching::candidates(std::size_t old) const {
  std::vector<std::size_t> found = open_places(is_new_open_);
  std::erase_if(found, [&](std::size_t now) {
    return name_and_setting(*before_[old]) != name_and_setting(*after_[now]) &&
           before_[old]->body != after_[now]->body && likeness(*before_[old], *after_[now]) < some_likeness;
  });
  return found;
}

}  // namespace moonstate::detail
