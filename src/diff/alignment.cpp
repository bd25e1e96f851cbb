#include "diff/alignment.hpp"

#include <algorithm>

#include "base/hash.hpp"
#include "base/longest_ascending.hpp"
#include "graph/content.hpp"
#include "graph/path.hpp"

namespace moonstate::detail {
namespace {

constexpr std::size_t absent = Match::absent;

struct ListSide : ListItems {
  Patterns& patterns;
  Patterns::State state;
  std::vector<std::uint64_t> keys;

  Patterns::State state_of(std::size_t i) const {
    return state == 0 ? 0 : patterns.after(state, fmt::format("[{}]", i + 1));
  }
  Datum identity(std::size_t i) const {
    const Field field = identity_of(graph, items[i]);
    const bool is_ignored = state != 0 && !field.key.is_nil() &&
                            patterns.is_ignored(patterns.after(state_of(i), step_for_key(graph, field.key)));
    return is_ignored ? Datum() : field.value;
  }
  bool has_identity(std::size_t i) const { return !identity(i).is_nil(); }
  std::uint64_t key(std::size_t i) const {
    return has_identity(i) ? ~content_hash(graph, identity(i), 0) : hash(items[i], state_of(i), 3);
  }
  std::uint64_t hash_of_slot(std::size_t i, std::size_t slot) const {
    const NodeId id = items[i].node();
    return hash(graph.slots(id)[slot], state == 0 ? 0 : patterns.after(state_of(i), step_to(graph, id, slot)),
                1);
  }

  // NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it.
  std::uint64_t hash(Datum value, Patterns::State here, int depth) const {
    if (patterns.is_ignored(here)) return 0;
    if (here == 0 || depth == 0 || !value.is_node() || !graph.is_table(value.node()))
      return content_hash(graph, value, depth);
    // Fewer at each level down, which bounds the work on densely linked tables.
    const std::size_t count = std::min(graph.slots(value.node()).size(), std::size_t{1} << (2 * depth));
    std::uint64_t sum = 0;
    for (std::size_t slot = 0; slot < count; ++slot) {
      const std::string step = step_to(graph, value.node(), slot);
      const Patterns::State below = patterns.after(here, step);
      if (!patterns.is_ignored(below))
        sum += Hash().add(step).add(hash(graph.slots(value.node())[slot], below, depth - 1)).value();
    }
    return sum;
  }
};

class Aligner {
 public:
  Aligner(ListSide before, ListSide after, std::vector<Match>& matches)
      : a_(std::move(before)), b_(std::move(after)), matches_(matches) {}

  void run() {
    for (ListSide* side : {&a_, &b_}) {
      for (std::size_t i = 0; i < side->items.size(); ++i) side->keys.push_back(side->key(i));
    }
    const std::vector<Match> unique = unique_pairs();
    std::vector<Match> anchors = longest_ascending(unique, [](const Match& pair) { return pair.before; });
    is_moved_a_.resize(a_.items.size());
    is_moved_b_.resize(b_.items.size());
    for (const Match& pair : unique) {
      if (!a_.items[pair.before].is_node() ||
          std::ranges::binary_search(anchors, pair.after, {}, &Match::after))
        continue;
      is_moved_a_[pair.before] = is_moved_b_[pair.after] = true;
      matches_.push_back({pair.before, pair.after, true});
    }
    Match start{0, 0};
    anchors.push_back({a_.items.size(), b_.items.size()});
    for (const Match& anchor : anchors) {
      match_gap(start, anchor);
      if (anchor.before != a_.items.size()) matches_.push_back(anchor);
      start = {anchor.before + 1, anchor.after + 1};
    }
    prefer_places_if_simpler();
  }

 private:
  std::vector<Match> unique_pairs() const {
    struct Seen {
      std::size_t before = absent, count_before = 0, count_after = 0;
    };
    std::unordered_map<std::uint64_t, Seen> seen;
    for (std::size_t i = 0; i < a_.keys.size(); ++i)
      seen[a_.keys[i]] = {i, seen[a_.keys[i]].count_before + 1, 0};
    for (const std::uint64_t key : b_.keys) ++seen[key].count_after;
    std::vector<Match> pairs;
    for (std::size_t i = 0; i < b_.keys.size(); ++i) {
      if (const Seen& key = seen[b_.keys[i]]; key.count_before == 1 && key.count_after == 1)
        pairs.push_back({key.before, i});
    }
    return pairs;
  }

  /// Two records with different identities are one that was renamed only if that is all that differs.
  bool may_be_one(std::size_t i, std::size_t j) const {
    if (!a_.has_identity(i) || !b_.has_identity(j) || a_.keys[i] == b_.keys[j]) return true;
    const auto ours = a_.graph.slots(a_.items[i].node());
    const auto theirs = b_.graph.slots(b_.items[j].node());
    std::size_t different = 0;
    for (std::size_t slot = 0; slot < ours.size() && ours.size() == theirs.size(); ++slot)
      different += a_.hash_of_slot(i, slot) != b_.hash_of_slot(j, slot) ? 1U : 0U;
    return different == 1;
  }

  void match_gap(Match start, Match end) {
    std::vector<std::size_t> left;
    std::vector<std::size_t> right;
    for (std::size_t i = start.before; i < end.before; ++i) {
      if (!is_moved_a_[i]) left.push_back(i);
    }
    for (std::size_t j = start.after; j < end.after; ++j) {
      if (!is_moved_b_[j]) right.push_back(j);
    }
    for (; !left.empty() && !right.empty() && a_.keys[left.back()] == b_.keys[right.back()];
         left.pop_back(), right.pop_back())
      matches_.push_back({left.back(), right.back()});
    std::size_t i = 0;
    std::size_t j = 0;
    // Whether the next few items agree once one side has skipped an item.
    const auto agree = [&](std::size_t x, std::size_t y) {
      for (std::size_t ahead = 0; ahead < 4 && x + ahead < left.size() && y + ahead < right.size(); ++ahead) {
        if (a_.keys[left[x + ahead]] != b_.keys[right[y + ahead]]) return false;
      }
      return true;
    };
    while (i < left.size() || j < right.size()) {
      const bool has_both = i < left.size() && j < right.size();
      const bool differ = !has_both || a_.keys[left[i]] != b_.keys[right[j]];
      const std::size_t rest_left = left.size() - i;
      const std::size_t rest_right = right.size() - j;
      const bool skips = differ && ((rest_left > rest_right && agree(i + 1, j)) ||
                                    (rest_right > rest_left && agree(i, j + 1)));
      if (has_both && !skips && may_be_one(left[i], right[j])) {
        matches_.push_back({left[i++], right[j++]});
      } else {
        matches_.push_back(rest_left >= rest_right ? Match{left[i++], absent} : Match{absent, right[j++]});
      }
    }
  }

  /// In a grid of numbers, changed cells are no insertions.
  void prefer_places_if_simpler() {
    if (a_.keys.size() != b_.keys.size()) return;
    std::size_t by_place = 0;
    for (std::size_t i = 0; i < a_.keys.size(); ++i) {
      if (a_.keys[i] == b_.keys[i]) continue;
      if (!may_be_one(i, i) || (a_.has_identity(i) && is_moved_a_[i])) return;
      ++by_place;
    }
    const auto is_change = [&](const Match& match) {
      return match.has_moved || match.before == absent || match.after == absent ||
             a_.keys[match.before] != b_.keys[match.after];
    };
    if (by_place > static_cast<std::size_t>(std::ranges::count_if(matches_, is_change))) return;
    matches_.clear();
    for (std::size_t i = 0; i < a_.keys.size(); ++i) matches_.push_back({i, i});
  }

  ListSide a_, b_;
  std::vector<Match>& matches_;
  std::vector<bool> is_moved_a_, is_moved_b_;
};

}  // namespace

void align(ListItems old_list, ListItems new_list, Patterns& patterns, Patterns::State state,
           std::vector<Match>& matches) {
  const ListSide a{old_list, patterns, state, {}};
  const ListSide b{new_list, patterns, state, {}};
  const auto before = a.items;
  const auto after = b.items;
  matches.clear();
  // Most lists keep their order; one item that differs is simply a change at its place.
  std::size_t different = before.size() == after.size() ? 0 : 2;
  for (std::size_t i = 0; different < 2 && i < before.size(); ++i) {
    if (before.size() == 1 || same_scalar(a.graph, before[i], b.graph, after[i]) || a.key(i) == b.key(i))
      continue;
    different += a.has_identity(i) ? 2U : 1U;
  }
  if (different >= 2) return Aligner(a, b, matches).run();
  for (std::size_t i = 0; i < before.size(); ++i) matches.push_back({i, i});
}

}  // namespace moonstate::detail
