#include <fmt/format.h>

#include <algorithm>

#include "base/near_name.hpp"
#include "merge/difference.hpp"

namespace moonstate::detail {
namespace {

bool is_number(Datum value) { return value.is(Kind::integer) || value.is(Kind::number); }
bool is_list(const Difference& difference) {
  return difference.place.key.is_nil() && difference.fresh_place.key.is_nil();
}
/// Something that only comes or goes is tied to nothing.
bool is_tuning(const Difference& difference) {
  return is_list(difference) ||
         (!difference.was.is_nil() && !difference.fresh.is_nil() && !difference.was.is_node());
}

/// As `max_hp` and `maxHp` hold `hp`.
bool holds_name(std::string_view whole, std::string_view part) {
  const std::size_t at = lower_case(whole).find(lower_case(part));
  if (at == std::string_view::npos || part.empty() || part.size() == whole.size()) return false;
  const auto is_boundary = [&](std::size_t place) {
    const auto is_upper = [](char letter) { return letter >= 'A' && letter <= 'Z'; };
    return place == 0 || place == whole.size() || whole[place] == '_' || whole[place - 1] == '_' ||
           (is_upper(whole[place]) && !is_upper(whole[place - 1]));
  };
  return (is_boundary(at) && is_boundary(at + part.size())) || lower_case(whole) == "max" + lower_case(part);
}

class Ties {
 public:
  Ties(const MergeContext& context, std::span<Difference> differences) : context_(context) {
    for (Difference& each : differences) {
      if (!is_tuning(each)) continue;
      if (!each.follows()) staying_.push_back(&each);
      if (!each.follows() && !each.items) continue;
      by_scope_[scope_of(each)].push_back(&each);
      for (const std::string_view name : names_of(each)) by_name_[name].push_back(&each);
    }
  }

  void run() {
    // NOLINTNEXTLINE(*-loop-convert): it grows meanwhile.
    for (std::size_t next = 0; next < staying_.size(); ++next) {
      const Difference& stays = *staying_[next];
      for (const std::string_view name : names_of(stays)) hold_by_source(stays, name);
      constexpr std::size_t most_neighbours = 256;
      const std::vector<Difference*>& neighbours = by_scope_[scope_of(stays)];
      for (Difference* other : std::span(neighbours).first(std::min(neighbours.size(), most_neighbours))) {
        if (is_number(stays.was) && is_number(other->was) &&
            ((stays.was == other->was && stays.fresh == other->fresh) ||
             holds_name(stays.place.name, other->place.name) ||
             holds_name(other->place.name, stays.place.name)))
          hold(*other, stays);
      }
    }
  }

 private:
  /// All variables have one.
  NodeId scope_of(const Difference& difference) const {
    return context_.ownership.is_variable(difference.place.holder) || is_list(difference)
               ? no_node
               : difference.place.holder;
  }

  std::span<const std::string_view> names_of(const Difference& difference) const {
    return is_list(difference) ? context_.ownership.names_of(difference.place.holder)
                               : std::span(&difference.place.name, 1);
  }

  void hold_by_source(const Difference& stays, std::string_view name) {
    const auto tied = context_.source.usage().ties.find(name);
    if (tied == context_.source.usage().ties.end() || !spread_.emplace(name, scope_of(stays)).second) return;
    for (const std::string_view other_name : tied->second) {
      const bool is_everywhere = scope_of(stays) == no_node;
      for (Difference* other : is_everywhere ? by_name_[other_name] : by_scope_[scope_of(stays)]) {
        if (std::ranges::count(names_of(*other), other_name) != 0) hold(*other, stays);
      }
      if (is_everywhere || !spread_to_variables_.insert(other_name).second) continue;
      for (Difference* other : by_name_[other_name]) {
        if (scope_of(*other) == no_node) hold(*other, stays);
      }
    }
  }

  void hold(Difference& held, const Difference& stays) {
    if (&held == &stays || held.verdict == Difference::Verdict::is_tied) return;
    if (held.items) {
      // What has lost its function goes all the same.
      std::erase_if(*held.items, [](const Difference::Item& item) { return item.is_fresh; });
      if (held.follows()) held.items.reset();
    }
    if (held.follows()) staying_.push_back(&held);
    held.stay(Difference::Verdict::is_tied, fmt::format("it is tied to {}, which stays", stays.place.name));
  }

  const MergeContext& context_;
  std::vector<const Difference*> staying_;
  std::map<NodeId, std::vector<Difference*>> by_scope_;
  std::map<std::string_view, std::vector<Difference*>> by_name_;
  std::set<std::pair<std::string_view, NodeId>> spread_;
  std::set<std::string_view> spread_to_variables_;
};

}  // namespace

void keep_tied_values(const MergeContext& context, std::span<Difference> differences) {
  if (!std::ranges::all_of(differences, &Difference::follows)) Ties(context, differences).run();
}

}  // namespace moonstate::detail
