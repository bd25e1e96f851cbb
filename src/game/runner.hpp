#pragma once

#include <deque>
#include <moonstate/game.hpp>
#include <utility>

#include "game/held_effects.hpp"
#include "game/journal.hpp"
#include "game/watch.hpp"
#include "realm/realm.hpp"
#include "realm/save/background.hpp"
#include "vm/heap_copy.hpp"
#include "vm/heap_image.hpp"

namespace moonstate::detail {

/// The stack of states, and what happens in a tick. `Game` is its public face.
class Runner final : public World, public std::enable_shared_from_this<Runner> {
 public:
  using Stack = std::vector<std::shared_ptr<Realm>>;
  /// A host's own `resimulation` may have other input than the first time, so its errors are news.
  enum class Repeat { no, boot, replay, resimulation };

  /// The state that is to hear how a save or a load went. Once it has left the stack, the top one does.
  struct Asker {
    std::size_t index;
    std::string name;
  };
  struct PendingSave {
    Asker asker;
    std::string slot;
    std::future<void> outcome;
  };

  Runner(Source source, Options options);

  /// For the length of a host's call, in which a callback may destroy the Game. Fails if that is gone.
  static std::shared_ptr<Runner> hold(const std::weak_ptr<Runner>& runner);

  const Options& options() const override { return options_; }
  void print(std::string_view line) override;
  void report(const ScriptError& error) override;
  void request(Runtime& from, Request request) override;
  nlohmann::json list_slots() override;
  bool remove_slot(std::string_view slot) override;
  nlohmann::json read_profile() override;
  void write_profile(const nlohmann::json& data) override;
  bool has_queued_save() const override;

  void start();
  void play_tick(const Values& extra);
  /// Runs work that runs scripts. If it is the outermost, their requests follow, then notices, and then any
  /// error.
  template <typename Work>
  void run(Work work) {
    start();
    run_without_start(work);
  }
  template <typename Work>
  void run_without_start(Work work) {
    if (calls_ == 0) return run_outermost(std::ref(work));
    const Call call(*this);
    work();
  }
  /// Fails if a script is running.
  void expect_rest(std::string_view action) const;
  bool is_at_rest() const { return calls_ == 0; }

  /// Fails while the stack is `Closed`.
  void expect_open() const;
  Realm& state_at(std::size_t index);
  Realm& top() { return state_at(stack.size() - 1); }
  static void dispatch(Realm& state, std::string_view name, const Values& arguments = {});
  static void emit(Realm& state, std::string_view event, const Values& arguments);
  /// Makes these the states that run.
  void replace_stack(Stack states);

  /// For after the destructors of what is no longer part of the game. It calls `load_host` only if need be.
  void put_host_data_back(const nlohmann::json& data);
  /// Does that around `discard`.
  void keeping_host_data(const std::function<void()>& discard);
  // In runner_slots.cpp.
  /// Waits for saves in the background first.
  Slots slots();
  /// Keep the runner from rest meanwhile.
  std::future<void> save_in_background(const std::string& slot, const nlohmann::json& info,
                                       std::int64_t keep);
  /// Dispatches the outcome of each save in `pending_saves` that has one, or of all.
  void announce_saves(bool waits, std::string_view occasion);

  /// While it lasts, the runner is not at rest.
  class Call {
   public:
    explicit Call(Runner& runner) : runner_(runner) { ++runner.calls_; }
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call();

   private:
    Runner& runner_;
  };

  /// While it lasts, states are being made or restored, and the host would reach the wrong ones.
  class Closed {
   public:
    explicit Closed(Runner& runner) : runner_(runner) { ++runner.closings_; }
    Closed(const Closed&) = delete;
    Closed& operator=(const Closed&) = delete;
    ~Closed() { --runner_.closings_; }

   private:
    Runner& runner_;
  };

  /// While it lasts, what scripts print or ask for is dropped, as in a boot that a load repeats.
  class Repeating {
   public:
    explicit Repeating(Runner& runner, Repeat kind = Repeat::boot)
        : runner_(runner), before_(std::exchange(runner.repeat, kind)) {}
    Repeating(const Repeating&) = delete;
    Repeating& operator=(const Repeating&) = delete;
    ~Repeating() { runner_.repeat = before_; }

   private:
    Runner& runner_;
    Repeat before_;
  };

 private:
  friend class HeldEffects;
  // Before the states, whose finalizers use them.
  Options options_;

 public:
  std::shared_ptr<const Program> program;
  Stack stack;
  bool has_started = false;
  /// A checkpoint or a History may outlive the Game.
  bool has_game = true;
  std::vector<Input> posted;
  Repeat repeat = Repeat::no;
  /// Counts what a replay could not do again: anything with slots, loads and reloads.
  std::uint64_t unrepeatable = 0;
  /// Where a History wants each of the host's calls noted, to make it again.
  Journal* journal = nullptr;
  /// The bytes that checkpoints hold.
  const HeapImage::Tally checkpoint_bytes = HeapImage::new_tally();
  /// What `State::draw` draws from.
  Random draw_random = Random::seeded(0);
  Watch watch;
  /// The slots that scripts are saving to in the background, oldest first.
  std::deque<PendingSave> pending_saves;
  const std::shared_ptr<HeapBuffers> save_buffers = std::make_shared<HeapBuffers>();
  Background background;

 private:
  void run_outermost(const std::function<void()>& work);
  void finish_call();
  void notify(std::string message);
  Slots slots_now() const;
  Asker asker_of(const Runtime* state) const;
  bool is_first_time(const std::string& effect);
  bool write_slot(const Asker& asker, const Request& request);
  void serve_save(const Asker& asker, const Request& request);
  void serve_load(const Asker& asker, const Request& request);
  nlohmann::json take_outcomes(bool waits);
  void answer(const Asker& asker, std::string_view outcome, const Values& arguments);
  void announce_failure(const Asker& asker, bool is_save, const std::string& slot, const char* cause);
  // In transitions.cpp.
  void change_state(Request request);
  void move_on(Request& request);
  void drop_top();

  int calls_ = 0;
  int closings_ = 0;
  std::vector<std::string> notices_;
  std::deque<std::pair<std::weak_ptr<const Runtime>, Request>> requests_;
  /// The states that have asked for a transition in this call.
  std::vector<std::weak_ptr<const Runtime>> moved_;
  std::exception_ptr failure_;
  HeldEffects* held_effects_ = nullptr;
  /// What the latest ticks have done to the slots and the profile, which a resimulation does not do again.
  std::deque<std::pair<std::int64_t, std::string>> recent_effects_;
};

}  // namespace moonstate::detail
