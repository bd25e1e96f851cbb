#pragma once

#include <moonstate/recording.hpp>

#include "script/world.hpp"

namespace moonstate::detail {

/// The tape of a replay. A session answers all that scripts ask; with typed input they reach the real world.
class Playback final : public Tape {
 public:
  Playback(const World& world, const Recording& recording) : world_(world), recording_(recording) {}

  nlohmann::json ask(std::string_view question, const Live& live) override;
  void hear_print(std::string_view line) override { printed.emplace_back(line); }
  void hear_error(const ScriptError& error) override { errors.push_back(error); }

  /// Before a turn is played, also for a second time.
  void rewind();

  /// Those of the present turn.
  std::vector<std::string> printed;
  std::vector<ScriptError> errors;
  /// Whether it has used a slot or the profile for real.
  bool has_had_effects = false;
  /// Whether it has had no answer of this turn's to a question, and could not get one.
  bool has_lacked = false;

  /// If it is set, it is the recording, and gets the answers that it lacks from the turn `first_open` on.
  Recording* growing = nullptr;
  std::int64_t first_open = 0;
  /// With `growing`: hears that a script may be about to change a slot or the profile for real.
  std::function<void()> before_effect;
  /// While it is set, scripts get no turn's own answers: a load that only resumes the session is no part of
  /// it.
  const nlohmann::json* resumed = nullptr;

 private:
  const World& world_;
  const Recording& recording_;
  /// For each question of this turn, its next answer.
  std::map<std::string, std::multimap<std::int64_t, Recording::Answer>::const_iterator, std::less<>> next_;
};

/// Calls `live`, and gives its result or its failure.
Recording::Answer answer_of(const Tape::Live& live);
/// Gives the one, or throws the other.
nlohmann::json outcome_of(const Recording::Answer& answer);

}  // namespace moonstate::detail
