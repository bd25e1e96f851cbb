#pragma once

#include <memory>
#include <moonstate/tools.hpp>

namespace moonstate::detail {

/// What the tools play: a Game, or an engine by its driver. Calls mean what a Game's do.
class Player {
 public:
  /// An engine heeds the options' `print`, `on_error`, `on_new_state`, seed, folder of slots, and rules for
  /// loads.
  static std::unique_ptr<Player> make(const Source& source, Options options,
                                      const std::optional<Driver>& driver);
  virtual ~Player() = default;

  virtual void start() = 0;
  virtual LoadReport restore(const Snapshot& snapshot) = 0;
  virtual void post(const std::string& event, const Values& arguments) = 0;
  virtual void tick(const Values& extra) = 0;
  virtual std::int64_t current_tick() const = 0;
  virtual Snapshot snapshot() = 0;
  virtual std::uint64_t checksum() = 0;
  virtual void finish_saves() = 0;
  virtual double tick_rate() const = 0;
  virtual bool has_ended() const { return false; }
  /// Null for an engine.
  virtual Game* game() { return nullptr; }

  /// With the recording's events and extra values.
  void play_tick(const Recording& input);
};

std::unique_ptr<Player> make_engine_player(const Source& source, Options options, const Driver& driver);

}  // namespace moonstate::detail
