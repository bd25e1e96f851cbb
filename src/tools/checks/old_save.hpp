#pragma once

#include <mutex>

#include "tools/checks/two_games.hpp"

namespace moonstate::detail {

/// What one save of the old game has shown in the patched one.
struct SaveOutcome {
  struct Symptom {
    Problem problem;
    std::int64_t seen_at = 0;
    /// It came of the load itself.
    bool is_of_load = false;
    /// The two games were out of step, so it may be only a matter of timing or of chance.
    bool is_doubtful = false;
  };

  /// By their causes.
  std::map<std::string, Symptom> symptoms;
  /// The later save to whose state it came, and the turn at which it did.
  std::optional<std::int64_t> joined;
  std::int64_t joined_at = 0;
};

/// Plays old saves on in the patched game. Any number of threads may try saves at once.
class OldSaves {
 public:
  OldSaves(const Source& patched, const VerifyOptions& options,
           const std::function<Options(bool)>& make_options, const TwoGames& games)
      : patched_(patched), options_(options), make_options_(make_options), games_(games) {}

  /// It stops at a state that the patched game, or a later save, has had at that turn.
  SaveOutcome try_save(std::int64_t turn);
  /// The causes of the differences that last to its end. Unless `luck` is 0, it plays with other random
  /// numbers. As a
  /// `control` it is the patched game's own save, and any difference counts.
  std::set<std::string> find_lasting(std::int64_t turn, std::uint64_t luck, bool is_control = false);

 private:
  class Run;

  const Source& patched_;
  const VerifyOptions& options_;
  const std::function<Options(bool)>& make_options_;
  const TwoGames& games_;
  std::mutex mutex_;
  /// By a turn and a checksum, the latest save that has come there.
  std::map<std::pair<std::int64_t, std::uint64_t>, std::int64_t> states_;
};

}  // namespace moonstate::detail
