#include "syntax/place_matching.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

namespace moonstate::detail {
namespace {

using Names = std::span<const std::string_view>;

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
std::vector<const Local*> declarations_of(const FunctionOutline& function, std::size_t step, Names names) {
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

std::map<std::string_view, std::vector<std::size_t>> places_by_name(Names names) {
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
      Change& change = changes[steps[at].text];
      change.before += order[at] == Flow::Order::before ? sign : 0;
      change.after += order[at] == Flow::Order::after ? sign : 0;
      change.line = steps[at].line;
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
  return "";
}

PlaceMatching::Place PlaceMatching::find_place(std::size_t old, bool has_same_shape) const {
  std::optional<std::size_t> now = alignment_.match(old);
  if (!now && has_same_shape && before_.size() == after_.steps.size() && !alignment_.is_taken(old) &&
      before_[old].kind == after_.steps[old].kind)
    now = old;
  if (!now)
    return {0, alignment_.has_namesakes(old)
                   ? "the call that it waits in can no longer be told from others like it"
                   : "the call that it waits in is gone"};
  if (!pair_loops(old, *now)) return {*now, "the call is in a loop that is new"};
  return {*now, find_crossing(old, *now)};
}

PlaceMatching::Locals PlaceMatching::find_locals(std::size_t old, Names old_names, std::size_t now,
                                                 Names new_names) const {
  const std::vector<const Local*> declarations = declarations_of(after_, now, new_names);
  auto old_places = places_by_name(old_names);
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
