#include "tools/recording/playback.hpp"

namespace moonstate::detail {

Recording::Answer answer_of(const Tape::Live& live) {
  try {
    return {live()};
  } catch (const Error& error) {
    return {{}, error.what()};
  }
}

nlohmann::json outcome_of(const Recording::Answer& answer) {
  if (!answer.failure.empty()) throw Error(answer.failure);
  return answer.value;
}

void Playback::rewind() {
  printed.clear();
  errors.clear();
  next_.clear();
  has_had_effects = has_lacked = false;
}

nlohmann::json Playback::ask(std::string_view question, const Live& live) {
  const bool is_reading = question.starts_with("os.") || question == "profile" || question == "slots";
  if (resumed != nullptr)
    return is_reading && resumed->contains(question) ? (*resumed)[std::string(question)] : nlohmann::json();
  const std::int64_t turn = world_.progress.turn;
  const auto all = recording_.answers.find(question);
  if (all != recording_.answers.end()) {
    auto& next = next_.try_emplace(all->first, all->second.lower_bound(turn)).first->second;
    if (next != all->second.end() && next->first == turn) return outcome_of(next++->second);
  }
  if (growing != nullptr && turn >= first_open) {
    if (before_effect &&
        (question.starts_with("save ") || question == "delete" || question == "store profile"))
      before_effect();
    const Recording::Answer answer = answer_of(live);
    if (answer.value.is_null() && answer.failure.empty()) return {};
    has_had_effects = has_had_effects || !question.starts_with("os.");
    auto& noted = growing->answers[std::string(question)];
    next_[std::string(question)] = std::next(noted.emplace(turn, answer));
    return outcome_of(answer);
  }
  if (!recording_.session && growing == nullptr) return live();
  has_lacked = has_lacked || question != "saves";
  // A patched game may read more than the recorded one did. It gets the last reading again.
  if (!is_reading || all == recording_.answers.end()) return {};
  const auto later = all->second.upper_bound(turn);
  return (later == all->second.begin() ? later : std::prev(later))->second.value;
}

}  // namespace moonstate::detail
