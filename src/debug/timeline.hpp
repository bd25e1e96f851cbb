#pragma once

#include <moonstate/debugger.hpp>

#include "debug/slot_undo.hpp"
#include "debug/tracer.hpp"

namespace moonstate::detail {

/// A turn, and an event of it.
struct Position {
  /// After the last event, and after any change that the user has made there.
  static constexpr std::int64_t end = INT64_MAX;

  std::int64_t turn = 0;
  std::int64_t event = end;

  // NOLINTNEXTLINE(modernize-use-nullptr): the check misreads the comparison that the compiler writes.
  friend auto operator<=>(const Position&, const Position&) = default;
};

/// The turns that a debugger has played, any of which it can play again.
class Timeline {
 public:
  /// What a turn gave out, and how many events came before that.
  struct Output {
    enum class Kind : std::uint8_t { print, error, notice };
    Kind kind;
    std::string text;
    std::string traceback;
    std::int64_t event;
  };

  Timeline(const Source& source, Options options, DebugOptions debugging);

  /// It plays a turn that is at most one past the last, and returns whether that came to its end. The game is
  /// then anywhere, unless `keep` follows.
  bool run(std::int64_t turn, const Tracer::Listener& listener = {});
  /// Tells the host what the last run gave out before an event, unless it has heard that.
  void show_output(std::int64_t turn, std::int64_t before = Position::end);
  /// After a whole run in which nothing has disturbed the game.
  void keep(std::int64_t turn);
  /// Puts the game at the end of a turn that has been played.
  void seek(std::int64_t turn);
  /// The game has been looked at, and is no longer as `seek` left it.
  void disturb() { at_.reset(); }

  /// Makes the game as it is now the end of that turn, and forgets the later ones.
  void keep_edit(std::int64_t turn, std::string note);
  void forget_after(std::int64_t turn);
  bool has_edit_after(std::int64_t turn) const { return edits_.upper_bound(turn) != edits_.end(); }
  bool is_edited(std::int64_t turn) const { return edits_.contains(turn); }
  bool has_failed(std::int64_t turn) const { return errors_.contains(turn); }
  bool has_ended(std::int64_t turn) const { return turn >= ended_at_; }
  std::vector<std::string> notes(std::int64_t turn) const;
  void tell(std::string_view notice) const;
  Recording recording(std::int64_t turn);

  /// The first is the game's start. The one before it stands for the time before that.
  std::int64_t first() const { return first_; }
  std::int64_t last() const { return last_; }
  /// It changes whenever turns are forgotten.
  std::uint64_t generation() const { return generation_; }
  Player& player() const { return *player_; }
  Tracer& tracer() { return tracer_.value(); }

  Recording input;
  /// Those of the last run.
  std::vector<Output> outputs;
  /// What the user has assigned, which a recording has and a turn that is played again does not.
  std::multimap<std::int64_t, Recording::Call> user_calls;

 private:
  Options listening(Options options);
  void add_output(Output::Kind kind, std::string_view text, std::string traceback = {});
  void add_checkpoint(std::int64_t turn);
  void check_trail();

  Options host_;
  std::optional<Snapshot> start_;
  std::size_t budget_;
  /// The last tick for which the input has its own answers.
  std::int64_t answered_ = -1;
  std::unique_ptr<Player> player_;
  std::optional<Tracer> tracer_;
  SlotUndo slot_undo_;

  std::uint64_t generation_ = 0;
  std::int64_t first_ = 0;
  std::int64_t last_ = 0;
  std::int64_t ended_at_ = INT64_MAX;
  std::optional<std::int64_t> at_;
  std::map<std::int64_t, Player::Moment> checkpoints_;
  std::set<std::int64_t> kept_;
  std::set<std::int64_t> edits_;
  std::multimap<std::int64_t, std::string> notes_;
  std::multimap<std::int64_t, std::string> printed_;
  std::multimap<std::int64_t, std::string> errors_;
  bool is_on_trail_ = true;
  /// The latest turn of which the host has heard, and how many of its outputs.
  std::pair<std::int64_t, std::size_t> shown_;
};

}  // namespace moonstate::detail
