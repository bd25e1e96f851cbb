#include "tools/checks/trail.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <set>
#include <sstream>
#include <utility>

#include "base/fail.hpp"
#include "base/hash.hpp"
#include "diff/listing.hpp"
#include "graph/path.hpp"
#include "tools/recording/line.hpp"

namespace moonstate::detail {
namespace {

constexpr std::string_view gone_text = "nil";
constexpr std::string_view hashed_text = "<changes ";

/// Where the patterns stand at the end of a path.
Patterns::State state_at(Patterns& patterns, const std::string& path) {
  Patterns::State state = patterns.start();
  for (const std::string& step : state == 0 ? std::vector<std::string>() : parse_path(path))
    state = patterns.after(state, step);
  return state;
}

std::optional<double> float_in(const std::string& text) {
  const nlohmann::json number = nlohmann::json::parse(text, nullptr, false);
  return number.is_number_float() ? std::optional(number.get<double>()) : std::nullopt;
}

/// Word by word where there is a hash, since figures follow that.
bool is_tolerated(const std::string& a, const std::string& b, double tolerance) {
  if (a == b || tolerance == 0) return a == b;
  const auto is_close = [&](const std::string& ours, const std::string& theirs) {
    const auto x = float_in(ours), y = float_in(theirs);
    return ours == theirs || (x && y && std::abs(*x - *y) <= tolerance);
  };
  if (!a.starts_with(hashed_text)) return is_close(a, b);
  using Words = std::istream_iterator<std::string>;
  std::istringstream ours(a), theirs(b);
  return std::equal(Words(ours), Words(), Words(theirs), Words(), is_close);
}

/// No hash can be tolerant. These are: the least and the greatest of some floats, and the means of a few
/// groups.
class FloatFigures {
 public:
  void add(const std::string& path, double value) {
    least_ = std::min(least_, value);
    greatest_ = std::max(greatest_, value);
    auto& [mean, count] = groups_[Hash().add(path).value() % groups_.size()];
    mean += (value - mean) / ++count;
  }

  std::string text() const {
    if (greatest_ < least_) return "";
    std::string all = fmt::format(" {} {}", nlohmann::json(least_).dump(), nlohmann::json(greatest_).dump());
    for (const auto& group : groups_) all += " " + nlohmann::json(group.first).dump();
    return all;
  }

 private:
  double least_ = HUGE_VAL;
  double greatest_ = -HUGE_VAL;
  std::array<std::pair<double, double>, 8> groups_{};
};

/// Its state and its variable.
std::string variable_of(const std::string& path) {
  const std::vector<std::string> steps = parse_path(path);
  return join_path(std::span(steps).first(std::min<std::size_t>(steps.size(), 2)));
}

}  // namespace

Trail Trail::read(const nlohmann::json& json) {
  return from_host(
      "its `trail` is garbled",
      [&] {
        Trail trail({json.at("ignore").get<std::vector<std::string>>(), json.at("tolerance").get<double>()},
                    std::max<std::int64_t>(json.at("every").get<std::int64_t>(), 1));
        for (const nlohmann::json& tick : json.at("ticks"))
          trail.ticks_[tick.at("tick").get<std::int64_t>()] = {
              tick.value("printed", std::vector<std::string>()), tick.value("changed", Values())};
        return trail;
      },
      Code::damaged);
}

nlohmann::json Trail::to_json() const {
  nlohmann::json ticks = nlohmann::json::array();
  for (const auto& [number, tick] : ticks_) {
    ticks.push_back({{"tick", number}});
    if (!tick.printed.empty()) ticks.back()["printed"] = tick.printed;
    if (!tick.changed.empty()) ticks.back()["changed"] = tick.changed;
  }
  return {{"every", every},
          {"ignore", options_.ignore},
          {"tolerance", options_.tolerance},
          {"ticks", std::move(ticks)}};
}

Trail::Values Trail::changes_to(const Snapshot& state) {
  Values now;
  list_values(state, "", [&](const std::string& path, const std::string& text) {
    if (is_path_of_data(path) && !text.starts_with("<function ") &&
        !patterns_.is_ignored(state_at(patterns_, path)))
      now.emplace(path, text);
  });
  const Values before = std::exchange(values_, now).value_or(Values());
  std::map<std::string, Values> by_variable;
  for (const auto& [path, text] : now) {
    if (const auto old = before.find(path); old == before.end() || old->second != text)
      by_variable[variable_of(path)].emplace(path, text);
  }
  for (const auto& entry : before) {
    if (!now.contains(entry.first)) by_variable[variable_of(entry.first)].emplace(entry.first, gone_text);
  }
  constexpr std::size_t most_listed = 32;
  Values changed;
  for (auto& [variable, values] : by_variable) {
    if (values.size() <= most_listed) {
      changed.merge(values);
      continue;
    }
    Hash hash;
    for (const auto& entry : values) {
      if (options_.tolerance == 0 || !float_in(entry.second)) hash.add(entry.first).add(entry.second);
    }
    // Of all its floats, since one that changes in this run may stay in another.
    FloatFigures figures;
    for (auto entry = now.lower_bound(variable);
         options_.tolerance != 0 && entry != now.end() && entry->first.starts_with(variable); ++entry) {
      const std::optional<double> number = float_in(entry->second);
      if (number && variable_of(entry->first) == variable) figures.add(entry->first, *number);
    }
    changed[variable] = fmt::format("{}{:016x}>{}", hashed_text, hash.value(), figures.text());
  }
  return changed;
}

void Trail::add(std::int64_t tick, const std::vector<std::string>& printed, const Snapshot* state) {
  Tick noted{printed, state != nullptr ? changes_to(*state) : Values()};
  if (!noted.printed.empty() || !noted.changed.empty()) ticks_[tick] = std::move(noted);
}

std::vector<Change> Trail::compare_with(const Trail& golden, const DiffOptions& options) const {
  Patterns further(options.ignore);
  const bool has_same_terms = options.tolerance <= options_.tolerance &&
                              std::ranges::all_of(options.ignore, [&](const std::string& pattern) {
                                return std::ranges::count(options_.ignore, pattern) != 0;
                              });
  std::set<std::int64_t> numbers;
  for (const Trail* trail : {this, &golden}) {
    for (const auto& entry : trail->ticks_) numbers.insert(entry.first);
  }
  // A value that only one run has changed is compared with what the other last had.
  Values expected, got;
  std::vector<Change> changes;
  for (auto number = numbers.begin(); number != numbers.end() && changes.empty(); ++number) {
    const auto tick_of = [&](const Trail& trail) {
      return trail.ticks_.contains(*number) ? trail.ticks_.at(*number) : Tick();
    };
    const Tick theirs = tick_of(golden), ours = tick_of(*this);
    const auto report = [&](const std::string& path, const std::string& before, const std::string& after) {
      changes.push_back({before.empty()  ? Change::Kind::added
                         : after.empty() ? Change::Kind::removed
                                         : Change::Kind::changed,
                         fmt::format("<tick {}>.{}", *number, path), before, after});
    };
    if (const auto [a, b] = std::ranges::mismatch(theirs.printed, ours.printed, is_same_print);
        a != theirs.printed.end() || b != ours.printed.end())
      report(fmt::format("<printed>[{}]", a - theirs.printed.begin() + 1),
             a == theirs.printed.end() ? "" : spell_string(*a),
             b == ours.printed.end() ? "" : spell_string(*b));
    std::set<std::string> paths;
    for (const auto& [side, values] : {std::pair(&theirs, &expected), {&ours, &got}}) {
      for (const auto& [path, text] : side->changed)
        (*values)[*paths.insert(path).first] = text == gone_text ? "" : text;
    }
    for (const std::string& path : paths) {
      const Patterns::State state = state_at(further, path);
      const bool is_hashed = expected[path].starts_with(hashed_text) || got[path].starts_with(hashed_text);
      const bool may_hide_what_is_allowed =
          is_hashed && !has_same_terms && (state != 0 || options.tolerance > options_.tolerance);
      if (!further.is_ignored(state) && !may_hide_what_is_allowed &&
          !is_tolerated(expected[path], got[path], std::max(options.tolerance, options_.tolerance)))
        report(path, expected[path], got[path]);
      if (is_hashed) expected[path] = got[path] = "";
    }
  }
  return changes;
}

void Trail::keep_tolerated(const Trail& golden) {
  for (auto& [number, tick] : ticks_) {
    const auto old = golden.ticks_.find(number);
    for (auto& [path, text] : tick.changed) {
      if (old != golden.ticks_.end() && old->second.changed.contains(path) &&
          is_tolerated(text, old->second.changed.at(path), options_.tolerance))
        text = old->second.changed.at(path);
    }
  }
}

}  // namespace moonstate::detail
