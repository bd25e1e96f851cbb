#include "syntax/place_matching.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace moonstate::detail {
namespace {

using LocalList = std::span<const std::string_view>;

/// Which uses of a name can come before or after one step of a function.
class Reachability {
 public:
  Reachability(const FunctionOutline& function, const Flow& flow, std::size_t step)
      : function_(function),
        flow_(flow),
        step_(step),
        order_(flow.order_around(step)),
        loops_(flow.loops_around(step)) {}

  /// `since` is the step from which the name has meant the same.
  bool can_be(Flow::Order order, NameUse use, std::size_t since) const {
    if (order_[use.step] == order || (order == Flow::Order::before && use.step == step_)) return true;
    const std::optional<std::size_t> label = function_.first_repeated_step;
    if (label && *label <= step_ && use.step >= std::max(*label, since)) return true;
    return std::ranges::any_of(loops_, [&](std::size_t loop) {
      return loop >= since && loop < use.step && use.step < flow_.end_of(loop);
    });
  }
  bool is_read_after(const Local& local) const {
    return std::ranges::any_of(local.uses, [&](NameUse use) {
      return !use.is_write && can_be(Flow::Order::after, use, local.first_step);
    });
  }
  bool is_assigned_before(const Local& local) const {
    return std::ranges::any_of(local.uses, [&](NameUse use) {
      return use.is_write && can_be(Flow::Order::before, use, local.first_step);
    });
  }

 private:
  const FunctionOutline& function_;
  const Flow& flow_;
  std::size_t step_;
  std::vector<Flow::Order> order_;
  std::vector<std::size_t> loops_;
};

/// The declaration of each local that Lua has in a register at a step. Too few if the two disagree.
std::vector<const Local*> declarations_of(const FunctionOutline& function, std::size_t step,
                                          LocalList names) {
  std::vector<const Local*> found;
  for (const Local& local : function.locals) {
    if (step < local.first_step || step >= local.end_step) continue;
    if (found.size() < names.size() && local.name == names[found.size()]) {
      found.push_back(&local);
    } else if (!local.is_constant) {
      return {};
    }
  }
  return found;
}

std::map<std::string_view, std::vector<std::size_t>> places_by_name(LocalList names) {
  std::map<std::string_view, std::vector<std::size_t>> places;
  for (std::size_t place = 0; place < names.size(); ++place) places[names[place]].push_back(place);
  return places;
}

std::size_t hidden_locals_of(const Step& loop) {
  if (loop.kind == Step::loop) return 0;
  return loop.kind == Step::numeric_loop ? 3 : 4;
}

}  // namespace

/// For each loop around the new step, the place of its old one among those around the old step.
std::optional<std::vector<std::size_t>> PlaceMatching::pair_loops(std::size_t old, std::size_t now) const {
  const std::vector<std::size_t> olds = alignment_.old_flow().loops_around(old);
  const std::vector<std::size_t> news = alignment_.new_flow().loops_around(now);
  std::vector<std::size_t> pairs;
  for (const std::size_t loop : news) {
    const auto is_its = [&](std::size_t each) { return alignment_.match(each) == loop; };
    std::size_t place = static_cast<std::size_t>(std::ranges::find_if(olds, is_its) - olds.begin());
    // A loop whose header was rewritten is still the one at its depth, if neither is known as another.
    const std::size_t depth = pairs.size();
    if (place == olds.size() && olds.size() == news.size() && !alignment_.match(olds[depth]) &&
        !alignment_.is_taken(loop))
      place = depth;
    if (place == olds.size() || before_[olds[place]].kind != after_.steps[loop].kind ||
        (depth != 0 && place <= pairs.back()))
      return std::nullopt;
    pairs.push_back(place);
  }
  return pairs;
}

std::set<Sign> PlaceMatching::marks_of(const Step& statement, const Step& call) const {
  // Lines of dialogue have the shape of the call that waits, and come and go on both sides of it.
  if (statement.text_without_literals == call.text_without_literals) return {statement.text};
  std::set<Sign> marks = {statement.text, statement.text_without_literals};
  if (statement.kind == Step::statement) {
    marks.insert(statement.head);
  } else if (effects_ != nullptr && statement.head != call.head && effects_->contains(statement.head)) {
    marks.merge(std::set(effects_->at(statement.head)));
  }
  return marks;
}

std::string PlaceMatching::find_crossing(std::size_t old, std::size_t now) const {
  struct Change {
    int before = 0;
    int after = 0;
    int line = 0;
  };
  std::map<Sign, Change> changes;
  const auto count = [&](std::span<const Step> steps, const std::vector<Flow::Order>& order, int sign) {
    for (std::size_t at = 0; at < steps.size(); ++at) {
      if (steps[at].kind != Step::statement && steps[at].kind != Step::call_statement) continue;
      for (const Sign key : marks_of(steps[at], before_[old])) {
        Change& change = changes[key];
        change.before += order[at] == Flow::Order::before ? sign : 0;
        change.after += order[at] == Flow::Order::after ? sign : 0;
        change.line = steps[at].line;
      }
    }
  };
  count(before_, alignment_.old_flow().order_around(old), -1);
  count(after_.steps, alignment_.new_flow().order_around(now), 1);
  for (const auto& entry : changes) {
    const Change& change = entry.second;
    if ((change.before < 0 && change.after > 0) || (change.before > 0 && change.after < 0))
      return fmt::format("the statement at line {} has crossed the call, and would {}", change.line,
                         change.after > 0 ? "run twice" : "never run");
  }
  return find_lost_undoing(old, now);
}

/// As where `frozen = true` has run, and `frozen = false` is gone.
std::string PlaceMatching::find_lost_undoing(std::size_t old, std::size_t now) const {
  const auto targets = [](std::span<const Step> steps, const std::vector<Flow::Order>& order,
                          Flow::Order wanted) {
    std::set<Sign> found;
    for (std::size_t at = 0; at < steps.size(); ++at) {
      if (steps[at].kind == Step::statement && order[at] == wanted) found.insert(steps[at].head);
    }
    return found;
  };
  const std::vector<Flow::Order> order = alignment_.old_flow().order_around(old);
  const std::set<Sign> done = targets(before_, order, Flow::Order::before);
  const std::set<Sign> to_come =
      targets(after_.steps, alignment_.new_flow().order_around(now), Flow::Order::after);
  // A variable that has only another name has a statement in its place.
  const auto count_statements = [](std::span<const Step> steps) {
    return std::ranges::count(steps, Step::statement, &Step::kind);
  };
  if (count_statements(before_.subspan(old)) <= count_statements(std::span(after_.steps).subspan(now)))
    return "";
  const bool is_lost = std::ranges::any_of(targets(before_, order, Flow::Order::after), [&](Sign target) {
    return done.contains(target) && !to_come.contains(target);
  });
  return is_lost ? "a statement is gone that would have undone one before the call" : "";
}

std::optional<PlaceMatching::Place> PlaceMatching::find_place_before_next(std::size_t old) const {
  const auto is_block = [](const Step& step) {
    return step.is_loop() || step.kind == Step::then_block || step.kind == Step::else_block ||
           step.kind == Step::end;
  };
  // What stands between is new, and so has not run.
  std::size_t next = old + 1;
  while (next < before_.size() && !alignment_.match(next) && !is_block(before_[next])) ++next;
  std::size_t last = old;
  while (last > 0 && !alignment_.match(last) && !is_block(before_[last])) --last;
  const std::optional<std::size_t> done = alignment_.match(last);
  if (!done) return std::nullopt;
  const std::size_t end =
      next < before_.size() ? alignment_.match(next).value_or(after_.steps.size()) : after_.steps.size();
  // A frame can only stand at a call: the last that has run, or else the first of the new ones.
  for (std::size_t now = *done;
       now < end && (now == *done || (!is_block(after_.steps[now]) && !alignment_.is_taken(now))); ++now) {
    if (after_.steps[now].kind == Step::call_statement && pair_loops(old, now)) return Place{now, ""};
  }
  return std::nullopt;
}

PlaceMatching::Place PlaceMatching::find_place(std::size_t old, bool has_same_shape) const {
  std::optional<std::size_t> now = alignment_.match(old);
  if (!now && has_same_shape && before_.size() == after_.steps.size() && !alignment_.is_taken(old) &&
      before_[old].kind == after_.steps[old].kind)
    now = old;
  if (!now)
    return {0,
            alignment_.has_namesakes(old)
                ? "the call that it waits in can no longer be told from others like it"
                : "the call that it waits in is gone",
            !alignment_.has_namesakes(old)};
  if (!pair_loops(old, *now)) return {*now, "the call is in a loop that is new"};
  const std::string crossing = find_crossing(old, *now);
  return {*now, crossing, false, !crossing.empty()};
}

PlaceMatching::Locals PlaceMatching::find_locals(std::size_t old, LocalList old_names, std::size_t now,
                                                 LocalList new_names, bool has_same_shape) const {
  const std::vector<const Local*> declarations = declarations_of(after_, now, new_names);
  std::vector<std::string_view> renamed(old_names.begin(), old_names.end());
  for (std::size_t place = 0; has_same_shape && place < std::min(renamed.size(), new_names.size()); ++place) {
    if (std::ranges::count(new_names, old_names[place]) == 0 &&
        std::ranges::count(old_names, new_names[place]) == 0)
      renamed[place] = new_names[place];
  }
  auto old_places = places_by_name(renamed);
  auto new_places = places_by_name(new_names);
  const std::vector<std::size_t> old_state = std::exchange(old_places[Local::loop_state], {});
  const std::vector<std::size_t> new_state = std::exchange(new_places[Local::loop_state], {});
  // Where each old loop's hidden locals start among them all.
  const std::vector<std::size_t> old_loops = alignment_.old_flow().loops_around(old);
  std::vector<std::size_t> starts = {0};
  for (const std::size_t loop : old_loops) starts.push_back(starts.back() + hidden_locals_of(before_[loop]));
  if (declarations.size() != new_names.size() || starts.back() != old_state.size())
    return {{}, "its locals do not fit its source"};

  Locals result{std::vector<LocalSource>(new_names.size())};
  std::size_t next_state = 0;
  for (const std::size_t loop : pair_loops(old, now).value_or(std::vector<std::size_t>())) {
    for (std::size_t state = starts[loop]; state < starts[loop + 1]; ++state)
      result.sources[new_state.at(next_state++)].old = old_state[state];
  }
  const Reachability reach(after_, alignment_.new_flow(), now);
  std::string_view vanished;
  for (const auto& entry : old_places) {
    const std::vector<std::size_t>& places = new_places[entry.first];
    // Of locals that shadow each other, none is known once their number has changed.
    if (places.size() == entry.second.size()) {
      for (std::size_t i = 0; i < places.size(); ++i) result.sources[places[i]].old = entry.second[i];
      continue;
    }
    vanished = entry.first;
    const auto is_later_use = [&](const auto& use) {
      return use.first == vanished && !use.second.is_write && reach.can_be(Flow::Order::after, use.second, 0);
    };
    if (std::ranges::any_of(after_.outer_uses, is_later_use))
      return {{}, fmt::format("'{}' is no longer its local", vanished)};
  }
  for (std::size_t place = 0; place < new_names.size(); ++place) {
    if (result.sources[place].old) continue;
    const Local& local = *declarations[place];
    if (!reach.is_read_after(local)) {
      result.sources[place].literal = "nil";
    } else if (!local.literal || reach.is_assigned_before(local)) {
      return {{}, fmt::format("it reads the new local '{}', whose value the save does not have", local.name)};
    } else if (!vanished.empty()) {
      return {{},
              fmt::format("it reads the new local '{}', which may be what was '{}'", local.name, vanished)};
    } else {
      result.sources[place].literal = *local.literal;
    }
  }
  return result;
}

}  // namespace moonstate::detail
