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

/// A hash of these signs of a function, with its name. Nothing if they are all 0.
std::optional<std::uint64_t> place_of(const FunctionSigns& function, Sign branch, Sign target,
                                      Sign more = 0) {
  if (branch == 0 && target == 0) return std::nullopt;
  return Hash().add(function.name).add(branch).add(target).add(more).value();
}

}  // namespace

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

struct SiblingMatching::Leftovers {
  std::vector<std::size_t> places;
  std::optional<LikelyRivals> rivals;
  std::multimap<std::uint64_t, std::size_t> by_sign;
};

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
  // One that is only tuned stays in its place, though a neighbour may have had its new numbers.
  match_unique([](const FunctionSigns& function) {
    return place_of(function, function.branch, function.target,
                    function.body_without_numbers ^ name_and_setting(function));
  });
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

void SiblingMatching::match_by_place(const Key& key) {
  for (const Group& group : open_groups(key)) {
    if (group.before.size() == 1 && group.after.size() == 1 &&
        likeness(*before_[group.before[0]], *after_[group.after[0]]) >= some_likeness)
      pair(group.before[0], group.after[0]);
  }
}

bool SiblingMatching::have_crossed(std::size_t old, std::size_t now) const {
  for (std::size_t other = 0; other < matches_.size(); ++other) {
    if (const std::optional<std::size_t> match = matches_[other]; match && (other < old) != (*match < now))
      return true;
  }
  return false;
}

void SiblingMatching::match_by_setting(const Key& key) {
  const std::vector<std::size_t> olds = open_places(is_old_open_);
  const std::vector<std::size_t> news = open_places(is_new_open_);
  const bool weighs_bodies = can_compare_all();
  for (const Group& group : open_groups(key)) {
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
    // With neither its body nor its place, it may as well be another that has the same delay.
    const bool is_stranger = weighs_bodies && !old.is_declared && likeness(old, now) < some_likeness &&
                             have_crossed(group.before[0], group.after[0]);
    if (!is_disputed && !is_stranger) pair(group.before[0], group.after[0]);
  }
}

void SiblingMatching::match_edited() {
  constexpr int most_rounds = 4;
  match_by_place([](const FunctionSigns& function) {
    return place_of(function, function.branch, function.target, name_and_setting(function));
  });
  if (!can_compare_all())
    match_unique([](const FunctionSigns& function) {
      return function.sketch.empty() ? std::nullopt : std::optional(function.body_without_numbers);
    });
  // A pair that is settled no longer competes with the rest.
  for (int round = 0; round < most_rounds && match_alike();) ++round;
  match_by_place([](const FunctionSigns& function) { return place_of(function, 0, function.target); });
  match_by_place([](const FunctionSigns& function) { return place_of(function, function.branch, 0); });
  match_by_setting([](const FunctionSigns& function) {
    return place_of(function, function.branch, function.target, name_and_setting(function));
  });
  match_by_setting(name_and_setting);
}

void SiblingMatching::match_twins() {
  const auto text_of = [](const FunctionSigns& function) {
    return Hash().add(function.name).add(function.body).value();
  };
  std::map<std::uint64_t, std::size_t> by_text;
  for (std::size_t now = 0; now < after_.size(); ++now) by_text.emplace(text_of(*after_[now]), now);
  std::map<std::uint64_t, int> old_texts;
  for (const FunctionSigns* old : before_) ++old_texts[text_of(*old)];
  for (const std::size_t old : open_places(is_old_open_)) {
    const FunctionSigns& own = *before_[old];
    std::vector<std::size_t> rivals = own.is_declared ? std::vector<std::size_t>() : candidates(old);
    const auto same = by_text.find(text_of(own));
    if (rivals.empty() && !own.is_declared && same != by_text.end()) rivals = {same->second};
    const auto is_twin = [&](std::size_t now) {
      return text_of(*after_[now]) == text_of(*after_[rivals[0]]);
    };
    if (rivals.empty() || !std::ranges::all_of(rivals, is_twin)) continue;
    const FunctionSigns& now = *after_[rivals[0]];
    // Twins that were edited alike.
    const bool is_edit = old_texts[text_of(own)] > 1 && name_and_setting(now) == name_and_setting(own) &&
                         likeness(own, now) >= some_likeness && !old_texts.contains(text_of(now)) &&
                         same == by_text.end();
    if (text_of(now) != text_of(own) && !is_edit) continue;
    matches_[old] = rivals[0];
    twins_.insert(old);
  }
}

std::vector<std::size_t> SiblingMatching::candidates(std::size_t old) const {
  if (!leftovers_) {
    leftovers_ = std::make_shared<Leftovers>(Leftovers{open_places(is_new_open_), {}, {}});
    if (!can_compare_all()) leftovers_->rivals.emplace(after_, leftovers_->places);
    for (const std::size_t now : leftovers_->places)
      leftovers_->by_sign.insert({{name_and_setting(*after_[now]), now}, {after_[now]->body, now}});
  }
  std::set<std::size_t> found;
  for (const std::size_t now :
       leftovers_->rivals ? leftovers_->rivals->of(*before_[old]) : leftovers_->places) {
    if (likeness(*before_[old], *after_[now]) >= some_likeness) found.insert(now);
  }
  for (const std::uint64_t sign : {name_and_setting(*before_[old]), before_[old]->body}) {
    for (auto [entry, end] = leftovers_->by_sign.equal_range(sign); entry != end; ++entry)
      found.insert(entry->second);
  }
  return {found.begin(), found.end()};
}

}  // namespace moonstate::detail
