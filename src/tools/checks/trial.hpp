#pragma once

#include <moonstate/tools.hpp>

#include "base/fail.hpp"
#include "tools/player.hpp"
#include "tools/scratch_slots.hpp"

namespace moonstate::detail {

/// A game that a check plays along a recording. It prints nothing, and has slots of its own.
class Trial {
 public:
  /// Unless it `bears_errors`, a script's error is thrown, once the host has heard of it.
  Trial(const Source& source, Options options, const VerifyOptions& terms, const Recording& input,
        bool bears_errors = false, const ScratchSlots* slots = nullptr)
      : terms_(terms) {
    if (terms.ticks < 0 || terms.every < 1 || terms.play_for < 0)
      fail("a check needs 0 or more ticks, and a save every 1 or more");
    options.saves = (slots != nullptr ? *slots : slots_).folder();
    options.seed = input.seed.value_or(options.seed);
    options.waits_for_saves = true;
    options.print = [](std::string_view) {};
    options.on_error = [own = options.on_error, bears_errors](const ScriptError& error) {
      if (bears_errors) return;
      if (own) own(error);
      throw error;  // NOLINT(*-by-value*)
    };
    limits = options.limits;
    player_ = Player::make(source, std::move(options), terms.driver);
    player_->follow(input);
  }

  /// From the terms' save, or else as the recording does.
  void begin() { terms_.start ? void(player_->begin(*terms_.start)) : player_->begin(); }
  Player* operator->() const { return player_.get(); }
  Player& operator*() const { return *player_; }
  /// In the present turn.
  std::vector<std::string>& printed() const { return player_->playback.value().printed; }

  Limits limits;

 private:
  const VerifyOptions& terms_;
  ScratchSlots slots_;
  std::unique_ptr<Player> player_;
};

/// The first line that two runs printed differently in one turn. The names are what messages call them.
std::optional<Divergence> compare_output(const std::vector<std::string>& expected,
                                         const std::vector<std::string>& got, std::string_view first,
                                         std::string_view second);
/// `when` opens the message.
std::optional<Divergence> compare_states(const Snapshot& expected, const Snapshot& got,
                                         std::string_view when);

}  // namespace moonstate::detail
