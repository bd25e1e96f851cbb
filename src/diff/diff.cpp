#include <algorithm>
#include <cmath>
#include <deque>
#include <moonstate/diff.hpp>

#include "base/fail.hpp"
#include "diff/alignment.hpp"
#include "diff/object_keys.hpp"
#include "diff/older_format.hpp"
#include "diff/path_tree.hpp"
#include "diff/patterns.hpp"
#include "diff/value_words.hpp"
#include "document/document.hpp"
#include "graph/content.hpp"

namespace moonstate {
namespace {

using namespace detail;

/// Walks two graphs in step. Each node is paired with at most one of the other graph, so a copy differs from
/// an alias, and cycles end.
class Differ {
 public:
  Differ(const Graph& before, const Graph& after, const DiffOptions& options)
      : a_(before),
        b_(after),
        tolerance_(options.tolerance),
        patterns_(options.ignore),
        uses_a_(before),
        uses_b_(after),
        partner_of_a_(before.size(), no_node),
        partner_of_b_(after.size(), no_node),
        home_of_b_(after.size()),
        paths_(!before.get(before.root, "outline").is_nil() && !after.get(after.root, "outline").is_nil()) {}

  std::vector<Change> run(bool are_alike_in_format) {
    are_alike_in_format_ = are_alike_in_format;
    const auto sections_in = [&](const Graph& graph) {
      std::vector<Section> all = sections_of(graph);
      std::erase_if(all, [&](const Section& section) { return !are_alike_in_format && section.is_of_code; });
      return all;
    };
    std::map<std::vector<std::string>, Datum> old_sections;
    for (Section& section : sections_in(a_)) old_sections.emplace(std::move(section.steps), section.value);
    const std::vector<Section> new_sections = sections_in(b_);
    const auto has_state = [](const auto& steps, const auto& is_known) {
      return steps.size() == 1 || is_known(std::vector{steps[0]});
    };
    const auto is_old = [all = old_sections](const auto& steps) { return all.contains(steps); };
    const auto is_new = [&](const auto& steps) {
      return std::ranges::count(new_sections, steps, &Section::steps) != 0;
    };
    for (const Section& section : new_sections) {
      const auto old = old_sections.extract(section.steps);
      if (has_state(section.steps, is_old))
        compare_sections(section.steps, old ? old.mapped() : Datum(), section.value);
    }
    for (const auto& [steps, value] : old_sections) {
      if (has_state(steps, is_new)) compare_sections(steps, value, {});
    }
    if (!are_alike_in_format) compare_old_changes();
    return std::move(changes_);
  }

 private:
  static constexpr int small_tree = 32;

  struct Place {
    PathTree::Id path_id;
    Patterns::State state;
    /// 1 for a coroutine's list of frames, 2 for one of them, 3 for a part of that.
    std::uint8_t frame_level;
  };
  struct Work {
    NodeId a, b;
    Place place;
  };

  void compare_old_changes() {
    for (const Graph* old : {&a_, &b_}) {
      for (const Section& section : sections_of(*old)) {
        const Datum name = old->get(section.value, Tag::boot);
        const Datum whole = section.is_of_code && !name.is_nil()
                                ? find_by_old_name(old == &a_ ? b_ : a_, section.steps[0], *old, name)
                                : Datum();
        if (!whole.is_nil())
          compare_sections(section.steps, old == &a_ ? section.value : whole,
                           old == &a_ ? whole : section.value);
      }
    }
  }

  /// Returns false unless one is a name with changes, and the other is whole.
  bool compare_name(const Work& work) {
    const bool is_before = a_.has(work.a, Tag::boot);
    if (are_alike_in_format_ || is_before == b_.has(work.b, Tag::boot)) return false;
    const Graph& named = is_before ? a_ : b_;
    const NodeId id = is_before ? work.a : work.b;
    for (std::size_t slot = 0; slot < named.slots(id).size(); ++slot) {
      const Datum key = named.slot_key(id, slot);
      if (key.is_node() || (key.is(Kind::tag) && key != Tag::cell && key != Tag::data)) continue;
      const std::size_t other =
          (is_before ? b_ : a_).find_slot(is_before ? work.b : work.a, named, key).value_or(Match::absent);
      compare_slots(work, is_before ? slot : other, is_before ? other : slot, false);
    }
    return true;
  }

  void compare_sections(const std::vector<std::string>& steps, Datum a, Datum b) {
    Place place{paths_.start(steps), patterns_.start(), 0};
    for (const std::string& step : steps) place.state = patterns_.after(place.state, step);
    if (patterns_.is_ignored(place.state)) return;
    const std::size_t first = changes_.size();
    if (a.is_nil() != b.is_nil() && is_spelt_out(a, b)) {
      spell_out(a, b, place);
    } else {
      compare(a, b, place, false);
    }
    drain();
    std::stable_sort(changes_.begin() + static_cast<std::ptrdiff_t>(first), changes_.end(),
                     [](const Change& x, const Change& y) { return is_before(x.path, y.path); });
  }

  /// Where only one side has changed one of boot's objects, each of those changes is a line.
  bool is_spelt_out(Datum a, Datum b) const {
    return !a_.get(a, Tag::boot).is_nil() || !b_.get(b, Tag::boot).is_nil();
  }
  void spell_out(Datum a, Datum b, Place place) {
    const Graph& graph = a.is_nil() ? b_ : a_;
    const NodeId id = (a.is_nil() ? b : a).node();
    for (std::size_t slot = 0; slot < graph.slots(id).size(); ++slot) {
      const auto inner = step(place, graph, id, slot);
      if (!inner || graph.slot_key(id, slot) == Tag::boot) continue;
      const std::string value = words_for_side(graph, graph.slots(id)[slot]);
      changes_.push_back({Change::Kind::changed, paths_.spell(inner->path_id),
                          a.is_nil() ? "<as at boot>" : value, a.is_nil() ? value : "<as at boot>"});
    }
  }

  /// Numbers in paths go by value.
  static bool is_before(std::string_view x, std::string_view y) {
    const auto at = static_cast<std::size_t>(std::ranges::mismatch(x, y).in1 - x.begin());
    const auto digits = [&](std::string_view path) {
      return std::min(path.find_first_not_of("0123456789", at), path.size());
    };
    return digits(x) != digits(y) ? digits(x) < digits(y) : x < y;
  }

  void drain() {
    for (;;) {
      std::deque<Work>& queue = !paired_.empty()     ? paired_
                                : !likely_.empty()   ? likely_
                                : !doubtful_.empty() ? doubtful_
                                                     : keyed_;
      if (queue.empty()) return;
      const Work work = queue.front();
      queue.pop_front();
      if (&queue == &paired_) {
        compare_contents(work);
      } else if (&queue == &keyed_) {
        compare_object_keys(work);
      } else {
        settle(work);
      }
    }
  }

  std::optional<Place> step(Place from, const Graph& graph, NodeId id, std::size_t slot,
                            bool to_key = false) {
    const bool enters_frames = graph.slot_key(id, slot) == Tag::frames;
    Place to{paths_.extend(from.path_id, graph, id, slot, to_key), from.state,
             static_cast<std::uint8_t>(enters_frames                                    ? 1
                                       : from.frame_level == 1 || from.frame_level == 2 ? from.frame_level + 1
                                                                                        : 0)};
    if (to.state != 0) {
      // A local goes by its name and by its register, however the path is spelt.
      to.state = from.frame_level == 3 && !to_key ? patterns_.after(to.state, step_to(graph, id, slot),
                                                                    paths_.locals_of(graph).step_to(id, slot))
                                                  : patterns_.after(to.state, paths_.last_step(to.path_id));
    }
    return patterns_.is_ignored(to.state) ? std::nullopt : std::optional(to);
  }

  bool are_equal_scalars(Datum a, Datum b) const {
    return same_scalar(a_, a, b_, b) || (tolerance_ > 0 && a.is(Kind::number) && b.is(Kind::number) &&
                                         std::abs(a.number() - b.number()) <= tolerance_);
  }

  /// Spares most of a large state the bookkeeping of paths and pairs.
  // NOLINTNEXTLINE(misc-no-recursion): `budget` bounds it.
  bool is_same_small_tree(Datum a, Datum b, int& budget) {
    if (!a.is_node() || !b.is_node()) return are_equal_scalars(a, b);
    const auto ours = a_.slots(a.node());
    const auto theirs = b_.slots(b.node());
    if (--budget < 0 || ours.size() != theirs.size() || uses_a_.is_shared[a.node()] ||
        uses_b_.is_shared[b.node()] || !have_same_keys(a.node(), b.node()))
      return false;
    for (std::size_t slot = 0; slot < ours.size(); ++slot) {
      if (!is_same_small_tree(ours[slot], theirs[slot], budget)) return false;
    }
    return true;
  }

  void report(Datum a, Datum b, Place place) {
    const auto kind = a.is_nil()   ? Change::Kind::added
                      : b.is_nil() ? Change::Kind::removed
                                   : Change::Kind::changed;
    const std::size_t from = first_difference(a_, a, b_, b);
    changes_.push_back({kind, paths_.spell(place.path_id), a.is_nil() ? "" : words_for_side(a_, a, from),
                        b.is_nil() ? "" : words_for_side(b_, b, from)});
  }

  bool are_same_kind(NodeId a, NodeId b) const {
    if (!are_alike_in_format_ && a_.has(a, Tag::boot) != b_.has(b, Tag::boot))
      return same_scalar(a_, a_.get(Datum::of_node(a), Tag::fn), b_, b_.get(Datum::of_node(b), Tag::fn));
    if (a_.is_table(a) != b_.is_table(b)) return false;
    if (a_.is_table(a) && !a_.has(a, Tag::boot) && !b_.has(b, Tag::boot)) return true;
    if (a_.is_table(a)) return describe(a_, Datum::of_node(a)) == describe(b_, Datum::of_node(b));
    return std::ranges::all_of(naming_tags, [&](Tag tag) {
      return same_scalar(a_, a_.get(Datum::of_node(a), tag), b_, b_.get(Datum::of_node(b), tag));
    });
  }

  void compare(Datum a, Datum b, Place place, bool is_item) {
    if (are_equal_scalars(a, b)) return;
    if (!a.is_node() || !b.is_node() || !are_same_kind(a.node(), b.node())) return report(a, b, place);
    const Work work{a.node(), b.node(), place};
    if (partner_of_a_[work.a] == work.b || a_.has(work.a, Tag::name)) return;
    if (!uses_a_.is_shared[work.a] && !uses_b_.is_shared[work.b]) return settle(work);
    // A reference that now points elsewhere must not be taken for the home of its object.
    const bool looks_same = content_hash(a_, a, 1) == content_hash(b_, b, 1);
    const bool may_be_home = is_item || (!uses_a_.is_item[work.a] && !uses_b_.is_item[work.b]);
    if (looks_same && may_be_home) return settle(work);
    const bool is_one_record = same_scalar(a_, identity_of(a_, a).value, b_, identity_of(b_, b).value);
    (is_item || (may_be_home && is_one_record) ? likely_ : doubtful_).push_back(work);
  }

  void settle(const Work& work) {
    const NodeId old_partner = partner_of_a_[work.a];
    if (old_partner == work.b) return;
    if (old_partner == no_node && partner_of_b_[work.b] == no_node) {
      partner_of_a_[work.a] = work.b;
      partner_of_b_[work.b] = work.a;
      home_of_b_[work.b] = work.place.path_id;
      return paired_.push_back(work);
    }
    report(Datum::of_node(work.a), Datum::of_node(work.b), work.place);
    if (old_partner != no_node)
      changes_.back().before = fmt::format("<same as {}>", paths_.spell(home_of_b_[old_partner]));
    if (partner_of_b_[work.b] != no_node)
      changes_.back().after = fmt::format("<same as {}>", paths_.spell(home_of_b_[work.b]));
  }

  void compare_slots(const Work& work, std::size_t old_slot, std::size_t new_slot, bool is_item) {
    const Datum a = old_slot == Match::absent ? Datum() : a_.slots(work.a)[old_slot];
    const Datum b = new_slot == Match::absent ? Datum() : b_.slots(work.b)[new_slot];
    const bool has_both = old_slot != Match::absent && new_slot != Match::absent;
    // Down a long chain, each link would try the same links again.
    if (int budget = paths_.depth(work.place.path_id) < small_tree ? small_tree : 0;
        has_both && is_same_small_tree(a, b, budget))
      return;
    const Graph& graph = new_slot == Match::absent ? a_ : b_;
    const NodeId id = new_slot == Match::absent ? work.a : work.b;
    const std::size_t slot = new_slot == Match::absent ? old_slot : new_slot;
    const Datum key = graph.slot_key(id, slot);
    if (key == Tag::code || key == Tag::nth || key == Tag::index ||
        (work.place.frame_level == 2 && key.is(Kind::string) && graph.text(key) == "code"))
      return;
    const auto place = step(work.place, graph, id, slot);
    if (!place) return;
    if (has_both) return compare(a, b, *place, is_item);
    report(a, b, *place);
    changes_.back().kind = new_slot == Match::absent ? Change::Kind::removed : Change::Kind::added;
  }

  bool have_same_keys(NodeId a, NodeId b) {
    ShapeId& twin = twin_shapes_[a_.shape(a)];
    if (twin != b_.shape(b) && std::ranges::equal(a_.keys(a), b_.keys(b), [&](Datum x, Datum y) {
          return same_scalar(a_, x, b_, y);
        }))
      twin = b_.shape(b);
    return twin == b_.shape(b);
  }

  void compare_items(const Work& work) {
    align({a_, a_.items(work.a)}, {b_, b_.items(work.b)}, patterns_, work.place.state, matches_);
    for (const Match& match : matches_) {
      compare_slots(work, match.before, match.after, true);
      if (const auto place = match.has_moved ? step(work.place, b_, work.b, match.after) : std::nullopt)
        changes_.push_back({Change::Kind::moved, paths_.spell(place->path_id),
                            std::to_string(match.before + 1), std::to_string(match.after + 1)});
    }
  }

  /// Locals go by name, so one that a patch adds does not shift the rest, which keep their order.
  void compare_registers(const Work& work) {
    const auto keys_of = [&](const Graph& graph, NodeId id) {
      std::map<std::pair<std::string_view, int>, std::size_t> keys;
      int unnamed = 0;
      for (std::size_t slot = 0; slot < graph.slots(id).size(); ++slot) {
        const std::string_view name = paths_.locals_of(graph).of(id, slot);
        keys[{name, name.empty() ? unnamed++ : 0}] = slot;
      }
      return keys;
    };
    auto old_keys = keys_of(a_, work.a);
    for (const auto& [key, slot] : keys_of(b_, work.b)) {
      const auto old = old_keys.extract(key);
      compare_slots(work, old ? old.mapped() : Match::absent, slot, false);
    }
    for (const auto& entry : old_keys) compare_slots(work, entry.second, Match::absent, false);
  }

  /// Returns false unless both are FastLists.
  bool compare_numbers(const Work& work) {
    const auto before = numbers_in_fastlist(a_, work.a);
    const auto after = numbers_in_fastlist(b_, work.b);
    if (!before || !after) return false;
    for (std::size_t i = 0; i < std::max(before->size(), after->size()); ++i) {
      const Datum a = i < before->size() ? Datum::of_number((*before)[i]) : Datum();
      const Datum b = i < after->size() ? Datum::of_number((*after)[i]) : Datum();
      if (are_equal_scalars(a, b)) continue;
      const std::string step = fmt::format("[{}]", i + 1);
      if (patterns_.is_ignored(patterns_.after(work.place.state, step))) continue;
      report(a, b, work.place);
      changes_.back().path += step;
    }
    return true;
  }

  void compare_contents(const Work& work) {
    if (compare_name(work) || compare_numbers(work)) return;
    if (work.place.frame_level == 3 && paths_.locals_of(a_).knows(work.a) &&
        paths_.locals_of(b_).knows(work.b))
      return compare_registers(work);
    const std::size_t old_first = a_.items(work.a).size();
    const std::size_t new_first = b_.items(work.b).size();
    const bool is_same_shape = work.place.frame_level != 3 && have_same_keys(work.a, work.b);
    const auto has_numbers = [](const Graph& graph, NodeId id) {
      return std::ranges::count(graph.keys(id), Kind::integer, &Datum::kind) != 0;
    };
    // Among registers, and where a hole has opened or closed, positions are keys like any other.
    const bool is_list =
        work.place.frame_level != 3 &&
        (is_same_shape || old_first == new_first || (!has_numbers(a_, work.a) && !has_numbers(b_, work.b)));
    if (is_list && old_first + new_first != 0) compare_items(work);
    bool has_object_keys = false;
    for (std::size_t slot = is_list ? new_first : 0; slot < b_.slots(work.b).size(); ++slot) {
      const Datum key = b_.slot_key(work.b, slot);
      has_object_keys = has_object_keys || key.is_node();
      if (!key.is_node())
        compare_slots(work,
                      is_same_shape ? slot - new_first + old_first
                                    : a_.find_slot(work.a, b_, key).value_or(Match::absent),
                      slot, false);
    }
    for (std::size_t slot = is_list ? old_first : 0; !is_same_shape && slot < a_.slots(work.a).size();
         ++slot) {
      const Datum key = a_.slot_key(work.a, slot);
      has_object_keys = has_object_keys || key.is_node();
      if (!key.is_node() && !b_.find_slot(work.b, a_, key)) compare_slots(work, slot, Match::absent, false);
    }
    if (has_object_keys) keyed_.push_back(work);
  }

  /// Last, when most keys have been paired through other paths.
  void compare_object_keys(const Work& work) {
    for (const Match& match : match_object_keys({a_, work.a, partner_of_a_}, {b_, work.b, partner_of_b_})) {
      const bool has_both = match.before != Match::absent && match.after != Match::absent;
      if (const auto place = has_both ? step(work.place, b_, work.b, match.after, true) : std::nullopt)
        compare(a_.slot_key(work.a, match.before), b_.slot_key(work.b, match.after), *place, true);
      compare_slots(work, match.before, match.after, false);
    }
  }

  const Graph& a_;
  const Graph& b_;
  double tolerance_;
  bool are_alike_in_format_ = true;
  Patterns patterns_;
  Sharing uses_a_, uses_b_;
  std::vector<NodeId> partner_of_a_, partner_of_b_;
  std::vector<PathTree::Id> home_of_b_;
  PathTree paths_;
  /// In the order in which they are served.
  std::deque<Work> paired_, likely_, doubtful_, keyed_;
  /// For each old shape, the new one that was last found to have its keys.
  std::vector<ShapeId> twin_shapes_ = std::vector<ShapeId>(a_.shape_count(), ~ShapeId{0});
  std::vector<Match> matches_;
  std::vector<Change> changes_;
};

}  // namespace

std::vector<Change> diff(const Snapshot& before, const Snapshot& after, const DiffOptions& options) {
  if (!(options.tolerance >= 0)) fail("the tolerance must be a number, 0 or more");
  const bool are_both_whole = before.document().has_baselines() == after.document().has_baselines();
  return Differ(before.view(), after.view(), options).run(are_both_whole);
}

}  // namespace moonstate
