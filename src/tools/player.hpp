#pragma once

#include <memory>
#include <moonstate/tools.hpp>
#include <set>

#include "realm/realm.hpp"
#include "tools/recording/playback.hpp"

namespace moonstate::detail {

/// What the tools play: a Game, or an engine by its driver. Calls mean what a Game's do.
class Player {
 public:
  /// A checkpoint of either.
  using Moment = std::shared_ptr<const void>;

  /// An engine heeds the options' `print`, `on_error`, `on_new_state`, seed, folder of slots, and rules for
  /// loads.
  static std::unique_ptr<Player> make(const Source& source, Options options,
                                      const std::optional<Driver>& driver);
  /// For one that the host owns.
  static std::unique_ptr<Player> around(Game& game);
  static std::unique_ptr<Player> around(Saver& saver, Driver driver);

  Player(const Player&) = delete;
  Player& operator=(const Player&) = delete;
  virtual ~Player() = default;

  virtual World& world() const = 0;
  virtual const Program& program() const = 0;
  /// The bottom one first.
  virtual std::vector<Realm*> realms() const = 0;
  /// Null for an engine.
  virtual Game* game() { return nullptr; }

  virtual bool has_started() const = 0;
  virtual bool has_ended() const { return false; }
  virtual bool is_at_rest() const = 0;
  virtual void start() = 0;
  virtual LoadReport restore(const Snapshot& snapshot, const LoadOptions& options = {}) = 0;
  virtual void post(std::string event, Values arguments) = 0;
  virtual void tick(const Values& extra) = 0;
  virtual void finish_saves() = 0;
  virtual Snapshot snapshot() = 0;
  virtual std::uint64_t checksum() = 0;

  /// Also of a game that has yet to start.
  virtual Moment checkpoint() = 0;
  virtual void rollback(const Moment& moment) = 0;
  virtual std::size_t checkpoint_bytes() const = 0;
  virtual void resimulate(const std::function<void()>& ticks) { ticks(); }

  // In replaying.cpp. A turn is a tick of a recording, with the host's calls after it.

  /// The recording must outlast it. Fails if that is of another game.
  void follow(const Recording& recording, bool takes_tape = true);
  /// As the recording does; or from a save, of which it returns the report. Its `turn` is by default its
  /// tick.
  void begin();
  LoadReport begin(const Snapshot& save, std::optional<std::int64_t> turn = std::nullopt);
  void play_turn();
  std::int64_t turn() const { return world().progress.turn; }
  /// How the turn that has just been played differs from the session's trail, if it does.
  std::optional<Divergence> check_trail();

  std::optional<Playback> playback;
  /// Hears once of each event that reaches nothing, and of each gap in the recording.
  std::function<void(std::string_view)> on_note;

 protected:
  Player() = default;
  /// A derived class calls it while its world lasts.
  void let_go_of_tape() noexcept;
  /// Whether a script of the top state handles that event, or a task waits for it.
  virtual bool is_awaited(const std::string& /*event*/) { return false; }

 private:
  void make_calls();
  void make_call(const Recording::Call& call);
  void check_event(const std::string& event);
  void note_once(const std::string& note);

  const Recording* recording_ = nullptr;
  std::set<std::string> notes_;
  std::set<std::string> checked_events_;
  std::int64_t last_agreed_ = -1;
};

std::unique_ptr<Player> make_engine_player(const Source& source, Options options, const Driver& driver);

}  // namespace moonstate::detail
