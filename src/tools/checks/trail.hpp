#pragma once

#include <map>
#include <moonstate/diff.hpp>
#include <nlohmann/json.hpp>
#include <optional>

#include "diff/patterns.hpp"

namespace moonstate::detail {

/// What a golden run printed at each tick, and which of its data changed. Where much changes in one variable,
/// it has only a hash of that.
class Trail {
 public:
  using Values = std::map<std::string, std::string>;

  /// The state is noted at every `every`th tick.
  Trail(DiffOptions options, std::int64_t its_every)
      : every(its_every), options_(std::move(options)), patterns_(options_.ignore) {}
  /// Fails unless it is what `to_json` gives.
  static Trail read(const nlohmann::json& json);
  nlohmann::json to_json() const;

  /// `state` is null at a tick whose state is not noted.
  void add(std::int64_t tick, const std::vector<std::string>& printed, const Snapshot* state);
  /// Those at the first tick at which this run differs from the golden one, under these further options.
  std::vector<Change> compare_with(const Trail& golden, const DiffOptions& options) const;
  /// Takes the golden one's spelling of each value that is within the tolerance.
  void keep_tolerated(const Trail& golden);
  const DiffOptions& options() const { return options_; }

  std::int64_t every;

 private:
  struct Tick {
    std::vector<std::string> printed;
    Values changed;
  };

  Values changes_to(const Snapshot& state);

  DiffOptions options_;
  Patterns patterns_;
  std::map<std::int64_t, Tick> ticks_;
  /// The data at the last tick that was noted.
  std::optional<Values> values_;
};

}  // namespace moonstate::detail
